#include "kit/bundle/verify/test_config.h"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <cmath>

#include "base/files.h"
#include "base/text.h"
#include "base/toml_text.h"
#include "twinproof/error.h"

namespace twinproof::bundle {
namespace {

using Keys = std::vector<std::string>;

constexpr int kConfigVersion = 1;

/// Reads one table. Its errors start with their line.
class ConfigTable {
 public:
  ConfigTable(const toml::table& table, const Keys& known) : table_(table) {
    for (const auto& [key, value] : table) {
      if (std::ranges::count(known, key.str()) == 0)
        fail(key.str(), "is an unknown key; " + base::suggest(key.str(), known));
    }
  }

  [[noreturn]] void fail(std::string_view key, const std::string& problem) const {
    const toml::node& node = table_.contains(key) ? *table_.get(key) : table_;
    throw Error(fmt::format("line {}: {} {}", node.source().begin.line, key, problem));
  }

  std::vector<ConfigTable> tables(const char* key, const Keys& known) const {
    std::vector<ConfigTable> tables;
    for (const toml::node* item : items(key, toml::node_type::table))
      tables.emplace_back(*item->as_table(), known);
    return tables;
  }

  /// An optional list that is absent or empty matches everything.
  TestConfig::Globs globs(const char* key, bool is_optional = false) const {
    TestConfig::Globs globs;
    for (const toml::node* item : items(key, toml::node_type::string))
      globs.push_back(item->as_string()->get());
    if (globs.empty() && !is_optional) fail(key, "must list at least one pattern");
    return globs.empty() ? TestConfig::Globs{"*"} : globs;
  }

  double bound(const char* key) const {
    const double value = table_[key].is_number() ? table_[key].value_or(-1.0) : -1;
    if (value < 0 || !std::isfinite(value)) fail(key, "must be a finite number from 0 up");
    return value;
  }

  std::string text(const char* key) const {
    if (!table_[key].is_string()) fail(key, "must be a text");
    return table_[key].as_string()->get();
  }

 private:
  std::vector<const toml::node*> items(const char* key, toml::node_type type) const {
    std::vector<const toml::node*> items;
    if (!table_.contains(key)) return items;
    const toml::array* list = table_[key].as_array();
    if (list == nullptr || (!list->empty() && !list->is_homogeneous(type)))
      fail(key, type == toml::node_type::table ? fmt::format("must be written [[{}]]", key)
                                               : "must be a list of texts");
    for (const toml::node& item : *list) items.push_back(&item);
    return items;
  }

  const toml::table& table_;
};

TestConfig::ValidatorOverride read_validator(const ConfigTable& table) {
  const Keys kinds = {"allclose", "allclose_matching_infinities", "rms", "rounding"};
  const std::string kind = table.text("validator");
  if (std::ranges::count(kinds, kind) == 0)
    table.fail("validator", fmt::format("is '{}'; {}", kind, base::suggest(kind, kinds)));
  return {table.globs("filters"), table.globs("tensors"), kind == "allclose_matching_infinities",
          kind == "rms" ? std::optional(table.bound("rms_threshold")) : std::nullopt, kind == "rounding"};
}

TestConfig config_of(const toml::table& document) {
  const ConfigTable root(document, {"meta", "tolerance_overrides", "validator_overrides", "test_skips"});
  if (document["meta"]["version"] != kConfigVersion)
    root.fail("meta", fmt::format("must be a table with version = {}", kConfigVersion));
  TestConfig config;
  for (const ConfigTable& table : root.tables("tolerance_overrides", {"filters", "atol", "rtol", "reason"}))
    config.tolerances.push_back({table.globs("filters"), {table.bound("atol"), table.bound("rtol")}});
  for (const ConfigTable& table :
       root.tables("validator_overrides", {"filters", "tensors", "validator", "rms_threshold", "reason"}))
    config.validators.push_back(read_validator(table));
  for (const ConfigTable& table : root.tables("test_skips", {"filters", "reason", "archs", "platforms"}))
    config.skips.push_back({table.globs("filters"), table.text("reason"), table.globs("archs", true),
                            table.globs("platforms", true)});
  return config;
}

}  // namespace

TestConfig TestConfig::read(const std::filesystem::path& file) {
  const std::string text = base::read_file(file);
  try {
    return config_of(toml::parse(base::toml_text(text)));
  } catch (const toml::parse_error& error) {
    throw Error(fmt::format("{}: line {}: {}", file.string(), error.source().begin.line,
                            base::one_line(error.description())));
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", file.string(), error.what()));
  }
}

}  // namespace twinproof::bundle

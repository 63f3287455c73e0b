#include "kit/ledger/parse/ledger.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/files.h"
#include "base/text.h"
#include "base/toml_text.h"
#include "devices/gpu_backends.h"
#include "kit/ledger/parse/builtin_ledger.h"
#include "kit/ledger/parse/document.h"
#include "kit/ledger/parse/schema.h"

namespace twinproof::ledger {
namespace fs = std::filesystem;
namespace {

void check_table(const toml::node& node, Section section);

bool is_scalar(const toml::node& node) { return node.is_string() || node.is_number() || node.is_boolean(); }

bool is_list_of(const toml::node& node, bool (*is_item)(const toml::node&)) {
  return node.is_array() && std::ranges::all_of(*node.as_array(), is_item);
}

bool is_table_of(const toml::node& node, bool (*is_value)(const toml::node&)) {
  return node.is_table() &&
         std::ranges::all_of(members_of(&node), [&](const auto& member) { return is_value(*member.second); });
}

bool is_text(const toml::node& node) { return node.is_string(); }
bool is_table(const toml::node& node) { return node.is_table(); }
bool is_value(const toml::node& node) { return is_scalar(node) || is_list_of(node, is_scalar); }
bool is_axis(const toml::node& node) { return is_list_of(node, is_scalar) && !node.as_array()->empty(); }

/// Says what the value should have been, or nothing if it is that.
std::string expectation(const toml::node& node, const Key& key) {
  const auto unless = [](bool fits, const char* wanted) { return fits ? "" : wanted; };
  switch (key.type) {
    case Type::kText:
      return unless(node.is_string(), "a text");
    case Type::kTexts:
      return unless(node.is_string() || is_list_of(node, is_scalar), "a text or a list of texts");
    case Type::kChoice: {
      const Words choices = base::split(key.choices, ' ');
      const std::string given = node.value_or("");
      return std::ranges::count(choices, given) > 0 ? "" : "a known value; " + base::suggest(given, choices);
    }
    case Type::kFlag:
      return unless(node.is_boolean(), "true or false");
    case Type::kWhole:
      return unless(node.value_exact<int64_t>().value_or(-1) >= 0, "a whole number from 0 up");
    case Type::kNumber: {
      const double number = node.is_number() ? node.value_or(-1.0) : -1;
      return unless(std::isfinite(number) && number >= 0, "a finite number from 0 up");
    }
    case Type::kBound: {
      const double number = node.is_number() ? node.value_or(-1.0) : -1;
      return unless((std::isfinite(number) && number >= 0) ||
                        node.value_or(std::string()).find('{') != std::string::npos,
                    "a finite number from 0 up, or a text with a placeholder");
    }
    case Type::kId:
      return unless(node.is_string() || is_table_of(node, is_text),
                    "a text, or a table with one for each backend");
    case Type::kCounts:
      return unless(is_list_of(node, is_scalar) && node.as_array()->size() == 2,
                    R"([SHORT, LONG] or [SHORT, "auto"])");
    case Type::kVariables:
      return unless(is_table_of(node, is_value), "a table of texts, numbers and lists");
    case Type::kMatrix:
      return unless(is_table_of(node, is_axis), "a table of lists that are not empty");
    case Type::kTextTable:
      return unless(is_table_of(node, is_scalar), "a table of texts");
    case Type::kTolerance:
      return unless(node.is_table() || node.value_or(std::string()) == "exact" ||
                        node.value_or(std::string()).starts_with('{'),
                    R"("exact", a table such as { abs = 1e-6 }, or a placeholder)");
    case Type::kFixtures:
      return unless(is_list_of(node, is_text) || is_table_of(node, is_table),
                    "a list of names, or a table of tables");
    case Type::kTables:
      return unless(is_table_of(node, is_table), "a table of named tables, such as [KEY.NAME]");
    case Type::kArray:
      return unless(is_list_of(node, is_table), "a list of tables, each headed [[…]]");
    case Type::kAnyTable:
    case Type::kTolerances:
      break;
  }
  return unless(node.is_table() && !node.as_table()->empty(), "a table that is not empty");
}

bool is_name(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '-';
  });
}

void check_names(const toml::node& table, const Key& key) {
  const Words built_in = {"backend", "build",  "device",  "entry_dir", "fixture",
                          "n",       "output", "scratch", "threads",   "twinproof"};
  for (const auto& [name, value] : members_of(&table)) {
    if (!is_name(name))
      throw LedgerError(
          *value, fmt::format("the name '{}' may only have letters, digits, _ and -", base::one_line(name)));
    if (key.type != Type::kTables && std::ranges::count(built_in, name) > 0) {
      throw LedgerError(*value, fmt::format("{{{}}} is built in; give the variable another name", name));
    }
  }
}

void check_value(const toml::node& node, const Key& key) {
  if (const std::string wanted = expectation(node, key); !wanted.empty()) {
    throw LedgerError(node, fmt::format("{} must be {}", key.name, wanted));
  }
  if (key.type == Type::kVariables || key.type == Type::kMatrix || key.type == Type::kTables)
    check_names(node, key);
  if (key.type == Type::kTolerance && node.is_table()) check_table(node, Section::kTolerance);
  if (key.type == Type::kArray) {
    for (const toml::node& item : *node.as_array()) check_table(item, key.section);
  }
  for (const auto& [name, value] : members_of(node.is_table() ? &node : nullptr)) {
    if (key.type == Type::kTables) check_table(*value, key.section);
    if (key.type == Type::kFixtures) check_table(*value, Section::kStep);
    if (key.type == Type::kTolerances) check_value(*value, {"a key's tolerance", Type::kTolerance});
  }
}

void check_table(const toml::node& node, Section section) {
  const std::span<const Key> keys = keys_of(section);
  for (const auto& [name, value] : *node.as_table()) {
    const auto key = std::ranges::find(keys, name.str(), &Key::name);
    if (key != keys.end()) {
      check_value(value, *key);
      continue;
    }
    Words names;
    for (const Key& known : keys) names.emplace_back(known.name);
    throw LedgerError(value, fmt::format("a {} has no key '{}'; {}", name_of(section),
                                         base::one_line(name.str()), base::suggest(name.str(), names)));
  }
}

/// No argument can hold a NUL, and a plan uses it to mark placeholders.
void check_no_nul(const toml::node& node) {
  if (node.is_string() && node.as_string()->get().find('\0') != std::string::npos)
    throw LedgerError(node, "a text may not contain NUL");
  if (node.is_array()) std::ranges::for_each(*node.as_array(), check_no_nul);
  if (!node.is_table()) return;
  for (const auto& [name, value] : *node.as_table()) {
    if (name.str().find('\0') != std::string::npos) throw LedgerError(value, "a key may not contain NUL");
    check_no_nul(value);
  }
}

}  // namespace

Ledger Ledger::parse(std::string_view text, const std::string& name, const fs::path& folder) {
  auto document = std::make_shared<Document>();
  try {
    document->root = toml::parse(base::toml_text(text), name);
  } catch (const toml::parse_error& error) {
    throw LedgerError(error.source(), base::one_line(error.description()));
  } catch (const Error& error) {
    throw Error(name + ": " + error.what());
  }
  const toml::node* version = document->root.get("version");
  if (version == nullptr)
    throw Error(fmt::format("{}:1: a ledger starts with: version = {}", name, kLedgerVersion));
  if (version->value_exact<int64_t>() != kLedgerVersion) {
    throw LedgerError(*version, fmt::format("this twinproof reads ledgers of version = {}", kLedgerVersion));
  }
  check_no_nul(document->root);
  check_table(document->root, Section::kLedger);
  Ledger ledger;
  ledger.name_ = name;
  ledger.folder_ = folder;
  ledger.document_ = std::move(document);
  return ledger;
}

Ledger Ledger::load(const fs::path& file) {
  const std::string text = base::read_file(file);
  Ledger ledger = parse(text, file.string(), fs::canonical(fs::absolute(file).parent_path()));
  ledger.file_ = ledger.folder_ / file.filename();
  return ledger;
}

Ledger Ledger::builtin() { return parse(kBuiltinLedger, "the built-in ledger", fs::current_path()); }

Variables Ledger::variables() const { return variables_of(document_->root.get("vars")); }

bool Ledger::allows_unchecked() const { return document_->root["allow_unchecked"].value_or(false); }

Words Ledger::backend_names() const {
  Words names = {"cpu"};
  names.insert(names.end(), devices::kGpuBackends.begin(), devices::kGpuBackends.end());
  for (const std::string& name : names_of(document_->root.get("backend"))) {
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return names;
}

fs::path Ledger::file_at(const char* key) const {
  const toml::node* node = document_->root.get(key);
  return node == nullptr ? fs::path() : (folder_ / text_of(*node)).lexically_normal();
}

}  // namespace twinproof::ledger

#include "bundle/stamp.h"

#include <fmt/format.h>

#include "host/files.h"
#include "host/json.h"
#include "host/text.h"
#include "store/staged_file.h"

namespace twinproof::bundle {
namespace fs = std::filesystem;
namespace {

using OrderedJson = nlohmann::ordered_json;

constexpr const char* kReferenceSource = "twinproof's reference engines, fp64";

/// They describe the data that ours replaces.
constexpr const char* kEarlierProvenance[] = {
    "generated_at",      "generator_version",  "generator_sha256",     "rocm_version",
    "reference_backend", "reference_strategy", "generation_precision", "input_range"};

void stamp(const Case& generated, OrderedJson& metadata) {
  if (generated.metadata.generator != kGenerator) {
    for (const char* key : kEarlierProvenance) metadata.erase(key);
  }
  if (metadata["format_version"].is_null()) metadata["format_version"] = 1;
  metadata["generator"] = kGenerator;
  metadata["reference_source"] = kReferenceSource;
  if (metadata["seed"].is_null()) metadata["seed"] = generated.metadata.seed;
  if (generated.metadata.keeps_inputs) metadata["keep_input_files"] = true;
  OrderedJson& record = metadata["generated_md5"] = OrderedJson::object();
  for (const auto& [uid, md5] : generated.metadata.generated_md5) record[std::to_string(uid)] = md5;
}

/// With the indent, the escapes and the line ends of `earlier`, so that a diff shows only what changed.
std::string in_the_style_of(const std::string& earlier, const OrderedJson& root) {
  const bool has_wide_indent =
      earlier.find("\n    \"") == earlier.find('\n') && earlier.find('\n') != std::string::npos;
  const std::string text = root.dump(has_wide_indent ? 4 : 2, ' ', earlier.find("\\u") != std::string::npos);
  const char* line_end = earlier.find("\r\n") == std::string::npos ? "\n" : "\r\n";
  return fmt::format("{}{}", fmt::join(host::split(text, '\n'), line_end), line_end);
}

}  // namespace

void stamp_metadata(const std::vector<Case>& cases) {
  const Test& first = cases.front().test;
  const fs::path file = first.is_in_sweep() ? first.file : cases.front().metadata_file();
  const std::string text = fs::exists(file) ? host::read_file(file) : "{}";
  const OrderedJson before = OrderedJson::parse(text);
  OrderedJson root = before;
  for (const Case& generated : cases) {
    if (!first.is_in_sweep()) {
      stamp(generated, root);
      continue;
    }
    OrderedJson& entry = root.at("cases").at(generated.test.index);
    stamp(generated, entry["metadata"]);
    if (entry["golden"].is_null())
      entry["golden"]["path"] = generated.pointer.lexically_relative(file.parent_path()).string();
  }
  if (root != before) store::replace_text(file, in_the_style_of(text, root));
}

std::string sweep_naming_pointer(const Case& loaded) {
  const std::string text = host::read_file(loaded.test.file);
  OrderedJson root = OrderedJson::parse(text);
  root.at("cases").at(loaded.test.index)["golden"]["path"] =
      loaded.pointer.lexically_relative(loaded.test.file.parent_path()).string();
  return in_the_style_of(text, root);
}

}  // namespace twinproof::bundle

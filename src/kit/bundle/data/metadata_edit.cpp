#include "kit/bundle/data/metadata_edit.h"

#include <fmt/format.h>

#include "base/encoding.h"
#include "base/files.h"
#include "base/json.h"
#include "base/staged_file.h"
#include "base/text.h"

namespace twinproof::bundle {
namespace fs = std::filesystem;
namespace {

using OrderedJson = nlohmann::ordered_json;

constexpr const char* kReferenceSource = "twinproof's reference engines, fp64";

/// These keys describe the data that ours replaces.
constexpr const char* kEarlierProvenance[] = {
    "generated_at",      "generator_version",  "generator_sha256",     "rocm_version",
    "reference_backend", "reference_strategy", "generation_precision", "input_range"};

void record_generator(const Case& generated, OrderedJson& metadata) {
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

/// Keeps the line ends of `earlier`, so that a checkout with CRLF stays one.
std::string json_file_text(const std::string& earlier, const OrderedJson& root) {
  const std::string text = root.dump(2);
  const char* line_end = earlier.find("\r\n") == std::string::npos ? "\n" : "\r\n";
  return fmt::format("{}{}", fmt::join(base::split(text, '\n'), line_end), line_end);
}

}  // namespace

void write_metadata(const std::vector<Case>& cases) {
  const Test& first = cases.front().test;
  const fs::path file = first.is_in_sweep() ? first.file : cases.front().metadata_file();
  const std::string text = fs::exists(file) ? base::decode_text(base::read_file(file)) : "{}";
  const OrderedJson before = OrderedJson::parse(text);
  OrderedJson root = before;
  for (const Case& generated : cases) {
    if (!first.is_in_sweep()) {
      record_generator(generated, root);
      continue;
    }
    OrderedJson& entry = root.at("cases").at(generated.test.index);
    record_generator(generated, entry["metadata"]);
    if (entry["golden"].is_null())
      entry["golden"]["path"] = generated.pointer.lexically_relative(file.parent_path()).string();
  }
  if (root != before) base::replace_text(file, json_file_text(text, root));
}

std::string sweep_naming_pointer(const Case& loaded) {
  const std::string text = base::decode_text(base::read_file(loaded.test.file));
  OrderedJson root = OrderedJson::parse(text);
  root.at("cases").at(loaded.test.index)["golden"]["path"] =
      loaded.pointer.lexically_relative(loaded.test.file.parent_path()).string();
  return json_file_text(text, root);
}

}  // namespace twinproof::bundle

#include "kit/bundle/tree/metadata.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/json.h"
#include "base/text.h"
#include "graph/fields.h"

namespace twinproof::bundle {
namespace {

/// Version 2 adds the fill "values".
constexpr int kLatestFormat = 2;

std::string one_of(const graph::Fields& fields, const std::string& key,
                   const std::vector<std::string>& words) {
  std::string word = fields.text(key, words.front().c_str());
  if (std::ranges::count(words, word) == 0)
    fields.fail(key, fmt::format("is '{}'; {}", word, base::suggest(word, words)));
  return word;
}

graph::Uid uid_of_key(const graph::Fields& fields, const std::string& key) {
  const auto uid = base::parse_number<graph::Uid>(key);
  if (!uid) fields.fail(key, "is not keyed by a uid");
  return *uid;
}

Fill read_fill(const graph::Fields& fields, const base::Json& object) {
  Fill fill;
  if (fields.has("seed")) fill.seed = static_cast<uint32_t>(fields.whole("seed"));
  if (fields.keys().size() == (fill.seed ? 1 : 0)) return fill;
  if (!fields.has("kind")) fields.fail("kind", "is missing");
  const std::string kind = one_of(fields, "kind", {"free", "fixed", "values"});
  fill.kind = kind == "free" ? Fill::Kind::kUniform : Fill::Kind::kValues;
  if (kind == "free") {
    fill.low = static_cast<float>(fields.number("lo"));
    fill.high = static_cast<float>(fields.number("hi"));
    if (fill.high < fill.low || !std::isfinite(fill.high - fill.low))
      fields.fail("hi", "must be at least lo, and within a float's range of it");
  } else if (kind == "fixed") {
    fill.values = {fields.number("value")};
  } else {
    if (!fields.has_list("values") || object["values"].empty() ||
        !std::ranges::all_of(object["values"], &base::Json::is_number))
      fields.fail("values", "must be a list of numbers");
    for (const base::Json& value : object["values"]) fill.values.push_back(value.get<double>());
    fill.repeats = fields.flag("repeat");
  }
  return fill;
}

}  // namespace

Metadata read_metadata(const base::Json& object, const std::string& place) {
  const graph::Fields fields(object, place);
  if (const int64_t version = fields.whole("format_version", 1); version < 1 || version > kLatestFormat)
    fields.fail("format_version",
                fmt::format("is {}, and this twinproof reads 1 to {}", version, kLatestFormat));
  Metadata metadata{
      .generator = fields.text("generator", ""),
      .reference_source = fields.text("reference_source", ""),
      .seed = static_cast<uint32_t>(fields.whole("seed", Metadata{}.seed)),
      .keeps_inputs = fields.flag("keep_input_files"),
      .enforcement_level = one_of(fields, "enforcement_level", {"full", "buildable", "applicability"}),
      .minimum_vram_mb = fields.whole("minimum_vram_mb", 0),
      .gpu_architecture = fields.text("gpu_architecture", ""),
      .no_cpu_reference = fields.flag("no_cpu_reference"),
      .no_gpu_reference = fields.flag("no_gpu_reference"),
      .expected_rejection = fields.flag("expected_rejection")};
  if (fields.has("generated_md5")) {
    const graph::Fields record = fields.object("generated_md5");
    for (const std::string& key : record.keys())
      metadata.generated_md5[uid_of_key(record, key)] = record.text(key);
  }
  if (!fields.has("inputs")) return metadata;
  const graph::Fields inputs = fields.object("inputs");
  for (const std::string& key : inputs.keys()) {
    const graph::Uid uid = uid_of_key(inputs, key);
    if (inputs.has(key)) metadata.inputs[uid] = read_fill(inputs.object(key), object["inputs"][key]);
  }
  return metadata;
}

}  // namespace twinproof::bundle

// Metadata is what a bundle says about itself, beside its graph.
#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace twinproof::bundle {

/// A fill gives an input its values when it has no file.
struct Fill {
  enum class Kind : uint8_t { kDefault, kUniform, kValues };

  Kind kind = Kind::kDefault;
  float low = 0;
  float high = 0;
  /// The values are in row-major order.
  std::vector<double> values;
  bool repeats = true;
  std::optional<uint32_t> seed;
};

struct Metadata {
  std::string generator;
  std::string reference_source;
  uint32_t seed = 42;
  std::map<graph::Uid, Fill> inputs;
  /// twinproof adds this key when `generate` finds input files that it has no record of, since no seed would
  /// bring them back.
  bool keeps_inputs = false;
  /// twinproof adds this key. It has the MD5 of each tensor that `generate` computed, and may therefore
  /// replace.
  std::map<graph::Uid, std::string> generated_md5;
  /// Only "full" compares values.
  std::string enforcement_level = "full";
  int64_t minimum_vram_mb = 0;
  std::string gpu_architecture;
  bool no_cpu_reference = false;
  bool no_gpu_reference = false;
  bool expected_rejection = false;
};

/// Throws, naming the key, for a value that it cannot have. `place` is that of the object in its file.
Metadata read_metadata(const nlohmann::json& object, const std::string& place);

}  // namespace twinproof::bundle

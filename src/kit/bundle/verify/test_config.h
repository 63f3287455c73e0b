// An engine may have a TOML file of its own, which changes how it is graded.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "twinproof/tolerance.h"

namespace twinproof::bundle {

struct TestConfig {
  /// A list matches if any of its globs does.
  using Globs = std::vector<std::string>;

  struct ToleranceOverride {
    Globs filters;
    Tolerance tolerance;
  };

  struct ValidatorOverride {
    Globs filters;
    Globs tensors;
    bool infinities_may_match = false;
    std::optional<double> rms;
    /// What rounding explains decides alone.
    bool is_rounding = false;
  };

  struct Skip {
    Globs filters;
    std::string reason;
    Globs architectures;
    Globs platforms;
  };

  std::vector<ToleranceOverride> tolerances;
  std::vector<ValidatorOverride> validators;
  std::vector<Skip> skips;

  /// Throws, naming the file and the line, for an unknown key or a bad value.
  static TestConfig read(const std::filesystem::path& file);
};

}  // namespace twinproof::bundle

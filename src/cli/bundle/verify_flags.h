// The flags of `bundle verify`.
#pragma once

#include "cli/bundle/flags.h"
#include "cli/common/suite_flags.h"
#include "kit/bundle/verify/verify.h"

namespace twinproof::cli {

struct VerifyFlags : bundle::VerifyRequest {
  TreeFlags tree;
  EngineDeviceFlags where;
  std::string remote;
  bool pull = false;
  SuiteFlags suite;

  void declare(Parser& parser);
  /// Throws for flags that do not go together.
  void check(Arguments arguments) const;

  /// Whether a Slurm job asks for one.
  bool needs_gpu() const;
  run::Resources slurm_request() const;
};

}  // namespace twinproof::cli

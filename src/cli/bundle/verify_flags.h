// The flags of `bundle verify`, and the engines and rules that they come to.
#pragma once

#include "base/text.h"
#include "cli/bundle/flags.h"
#include "cli/common/suite_flags.h"
#include "kit/bundle/verify/verify.h"

namespace twinproof::cli {

struct VerifyFlags {
  TreeFlags tree;
  EngineDeviceFlags where;
  std::string mode = base::environment("HIPDNN_TEST_VERIFICATION_MODE").value_or("");
  std::string engine, command, config, remote;
  bool builtin = false, audit = false, pull = false;
  std::optional<double> timeout;
  SuiteFlags suite;

  void declare(Parser& parser);
  /// Throws for flags that do not go together.
  void check(Arguments arguments) const;

  /// One of our engines, or empty for a command.
  std::string our_engine() const { return engine.empty() && command.empty() ? "cpu" : engine; }
  std::string subject() const { return command.empty() ? our_engine() : bundle::kCommandSubject; }
  bundle::Oracle oracle() const;
  /// Whether a Slurm job asks for one.
  bool needs_gpu() const;
  run::Resources slurm_request() const;
  /// Throws if the engine command cannot be run.
  bundle::VerifyArguments request() const;
};

bundle::Verification verification_of(const VerifyFlags& f);

}  // namespace twinproof::cli

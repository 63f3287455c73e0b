// The flags of `bundle verify`, and the engines and rules that they come to.
#pragma once

#include "bundle/verify.h"
#include "cli/bundle_flags.h"
#include "cli/cluster_flags.h"
#include "host/text.h"

namespace twinproof::cli {

struct VerifyFlags {
  TreeFlags tree;
  SiteFlags where;
  std::string mode = host::environment("HIPDNN_TEST_VERIFICATION_MODE").value_or("");
  std::string engine, command, config, out, remote;
  bool builtin = false, audit = false, no_skips = false, pull = false;
  std::optional<double> timeout;
  ClusterFlags cluster;
  bool resume = false;

  void declare(Parser& parser);
  /// Throws for flags that do not go together.
  void check(Arguments arguments) const;

  /// One of our engines, or empty for a command.
  std::string our_engine() const { return engine.empty() && command.empty() ? "cpu" : engine; }
  std::string subject() const { return command.empty() ? our_engine() : bundle::kCommandSubject; }
  bundle::Oracle oracle() const;
  /// Whether a Slurm job asks for one.
  bool needs_gpu() const;
};

/// Throws unless the command can be run.
bundle::EngineCommand engine_command(const VerifyFlags& f, const Placement& placement);

/// All but the result folder and the shard. It may start `command`, our own, anew: see Placement::enter.
bundle::Verification verification_of(const VerifyFlags& f, const std::vector<std::string>& command);

}  // namespace twinproof::cli

// A CommandEngine runs the user's program as an Engine.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "kit/bundle/tree/tensors.h"
#include "kit/run/suite.h"

namespace twinproof::bundle {

struct EngineCommand {
  /// The words hold the placeholders {graph}, {inputs} and {outputs}.
  std::vector<std::string> words;
  base::Environment environment;
  base::Seconds timeout{1800};

  /// Throws for a placeholder that is unknown or missing, or a program that is not there.
  void check() const;
};

/// Writes what a command is given into `folder`: graph.json, and inputs/ with the baked tensors too.
void write_question(const std::filesystem::path& folder, const Case& loaded, const graph::Inputs& inputs);

/// Each one serves one case. The command gets copies, so it can neither see nor harm the golden data.
class CommandEngine final : public graph::Engine {
 public:
  /// All arguments must outlive this. `lock` may be null.
  CommandEngine(const EngineCommand& command, const Case& loaded, const run::Context& context,
                const base::FileLock* lock);

  std::string hardware() const override { return base::shell_words(command_.words); }
  Outcome run(const graph::Graph& graph, const graph::Inputs& inputs, const graph::Outputs& outputs) override;

  /// Returns the end of what the command printed.
  const std::string& log() const { return log_; }

 private:
  const EngineCommand& command_;
  const Case& case_;
  const run::Context& context_;
  const base::FileLock* lock_;
  std::string log_;
};

}  // namespace twinproof::bundle

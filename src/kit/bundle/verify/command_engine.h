// A CommandEngine runs the user's program as an Engine.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/worker.h"
#include "kit/bundle/tree/tensors.h"
#include "kit/run/suite.h"

namespace twinproof::bundle {

struct EngineCommand {
  /// The words hold the placeholders {graph}, {inputs} and {outputs}, unless they start a server.
  std::vector<std::string> words;
  bool is_server = false;
  base::Environment environment;
  base::Seconds timeout{1800};
  /// The server that is running. It is started anew after any test that it did not answer well.
  std::unique_ptr<base::Worker> server;

  /// Throws for a placeholder that is unknown or missing, or a program that is not there.
  void check() const;
};

/// Writes what a command is given into `folder`: graph.json, and inputs/ with the baked tensors too.
void write_question(const std::filesystem::path& folder, const Case& loaded, const graph::Inputs& inputs);

/// Each one serves one case. The command gets copies, so it can neither see nor harm the golden data.
class CommandEngine final : public graph::Engine {
 public:
  /// All arguments must outlive this. `lock` may be null.
  CommandEngine(EngineCommand& command, const Case& loaded, const run::Context& context,
                const base::FileLock* lock);

  std::string hardware() const override { return base::shell_words(command_.words); }
  Outcome run(const graph::Graph& graph, const graph::Inputs& inputs, const graph::Outputs& outputs) override;

  /// The next run asks a server for its kernels' time.
  void ask_for_time() { wants_time_ = true; }
  /// Returns the times that the server reported for the last run.
  const std::vector<double>& samples() const { return samples_; }

  /// Returns the end of what the command printed.
  const std::string& log() const { return log_; }

 private:
  /// These two put the question in `folder` to the command. They throw if it fails.
  Outcome run_once(const std::filesystem::path& folder);
  Outcome ask_server(const std::filesystem::path& folder);
  /// Logs the command and what `work` has it print. Returns ": " and its last words.
  std::string logged(const base::Command& command, const std::function<void(const base::Supervision&)>& work);

  EngineCommand& command_;
  const Case& case_;
  const run::Context& context_;
  const base::FileLock* lock_;
  base::TemporaryFolder folder_;
  std::string log_;
  bool wants_time_ = false;
  std::vector<double> samples_;
};

}  // namespace twinproof::bundle

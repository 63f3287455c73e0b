// A TestRun runs one engine on one case, and judges its outputs.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "kit/bundle/verify/request.h"

namespace twinproof::bundle {

class TestRun {
 public:
  /// Fills in `result`'s verdict, reason and steps. All arguments must outlive this.
  TestRun(const run::Context& context, Verification& verification, const Test& test,
          report::EntryResult& result);

  /// Returns what an engine command printed.
  std::string log() const { return command_ ? command_->log() : ""; }
  /// Writes the graph, and such tensors as the run got to, into inputs/, expected/ and outputs/.
  void keep_files(const std::filesystem::path& folder) const;

 private:
  void carry_out();
  void skip(std::string reason);
  bool is_claimed() const;
  /// The refusal of a graph is a failure if the engine claims it, and else a skip.
  void refused(const std::string& reason);
  void conclude(report::StepResult step);

  std::optional<std::string> why_left_out() const;
  bool uses_golden_data() const;
  std::vector<LazyEngine*> references() const;
  std::optional<std::string> why_unverifiable() const;

  /// Runs `engine`. Returns why it refuses the graph, or nothing if it ran.
  std::optional<std::string> attempt(graph::Engine& engine, const std::string& name,
                                     const graph::Graph& graph, Tensors& outputs);
  /// Does the same for the engine under test, on poisoned outputs.
  std::optional<std::string> attempt_subject(int round = 0);
  void try_rejection();
  /// Returns the step that got the expected values, or a SKIP if every reference refuses.
  report::StepResult consult_oracle(const graph::Graph& graph);
  void compare_outputs();

  const run::Context& context_;
  Verification& verification_;
  report::EntryResult& result_;
  Case case_;
  std::optional<devices::Turn> turn_;
  std::unique_ptr<CommandEngine> command_;
  Tensors inputs_;
  Tensors expected_;
  Tensors actual_;
};

}  // namespace twinproof::bundle

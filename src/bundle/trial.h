// One engine on one case.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "bundle/verify.h"

namespace twinproof::bundle {

class TestRun {
 public:
  /// Fills in `result`'s verdict, reason and steps. All must outlive this.
  TestRun(const run::Context& context, Verification& verification, const Test& test,
          report::EntryResult& result);

  /// What an engine command printed.
  std::string log() const { return command_ ? command_->log() : ""; }
  /// The graph, and such tensors as the trial got to: inputs/, expected/ and outputs/.
  void keep_files(const std::filesystem::path& folder) const;

 private:
  void carry_out();
  void skip(std::string reason);
  void conclude(report::StepResult step);

  std::optional<std::string> why_left_out() const;
  bool uses_golden_data() const;
  std::vector<LazyEngine*> references() const;
  std::optional<std::string> why_unverifiable() const;

  /// Runs `engine`. Returns why it refuses the graph; nothing if it ran.
  std::optional<std::string> attempt(graph::Engine& engine, const std::string& name, Tensors& outputs);
  /// The same for the engine under test, on poisoned outputs.
  std::optional<std::string> attempt_subject(int round = 0);
  void try_rejection();
  /// The oracle's step, or a SKIP if every reference refuses.
  report::StepResult consult_oracle();
  void compare_outputs();

  const run::Context& context_;
  Verification& verification_;
  report::EntryResult& result_;
  Case case_;
  std::optional<host::Turn> turn_;
  std::unique_ptr<CommandEngine> command_;
  Tensors inputs_;
  Tensors expected_;
  Tensors actual_;
};

}  // namespace twinproof::bundle

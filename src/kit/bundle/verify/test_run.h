// A TestRun runs one engine on one case, and judges its outputs.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "kit/bundle/rounding/oracle.h"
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
                                     const graph::Graph& graph, const Tensors& inputs, Tensors& outputs);
  /// Does the same for the engine under test, on poisoned outputs.
  std::optional<std::string> attempt_subject(Call& call, int round = 0);
  /// Runs an engine that has taken the graph before.
  Call ask_again(Tensors inputs, int round = 0);
  void try_rejection();
  /// Gets `results` from the first reference that takes the graph, and returns that one, or null.
  graph::Engine* consult_references(Tensors& results, std::vector<std::string>& notes);
  void judge_outputs();
  /// These two add a step. `rounded` has the outputs that the second one judges.
  void hold_to_tolerances(bool is_golden, const std::vector<graph::Uid>& rounded);
  /// `beside_golden` has the reference's results if the expected values are golden data.
  void hold_to_rounding(graph::Engine& reference, const std::vector<graph::Uid>& rounded,
                        Tensors beside_golden);
  void time_kernels(std::vector<double> samples);

  const run::Context& context_;
  Verification& verification_;
  report::EntryResult& result_;
  Case case_;
  std::optional<devices::Turn> turn_;
  std::unique_ptr<CommandEngine> command_;
  /// The call with the test's own values, or that of a probe which failed.
  Call call_;
};

}  // namespace twinproof::bundle

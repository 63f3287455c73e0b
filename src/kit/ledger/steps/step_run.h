// What the three kinds of step share while one of them runs.
#pragma once

#include <string>

#include "kit/ledger/steps/step_commands.h"

namespace twinproof::ledger {

constexpr const char* kTruthSide = "reference.fp64";

/// The name of the file in the entry's folder that keeps what one side of `step` wrote.
std::string output_name(const Step& step, const std::string& side);

/// Whether `command` gives a result that the step reads.
bool has_output(const Step& step, const Words& command);

/// One step in progress: its commands, and its result so far.
struct StepRun {
  EntryState& state;
  const Step& step;
  StepCommands commands{state, step};
  report::StepResult result{step.name};

  void fail(const std::string& problem);
  void skip(const std::string& reason);
  /// Records what a command missed or noted. Returns false if the command skipped.
  bool accept(const Outcome& outcome);
  /// Where one side's output goes. The result lists it.
  std::filesystem::path kept(const std::string& side);
};

/// Each of these throws for an ERROR, and leaves any other verdict in `run.result`.
void perform(StepRun& run, const RunStep& work);
void perform(StepRun& run, const ParityStep& work);
void perform(StepRun& run, const TimingStep& work);

}  // namespace twinproof::ledger

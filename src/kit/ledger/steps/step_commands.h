#pragma once

#include <optional>
#include <string>

#include "kit/ledger/steps/output_scan.h"
#include "kit/ledger/steps/run_context.h"
#include "kit/run/entry_log.h"
#include "twinproof/device.h"

namespace twinproof::ledger {

/// What the steps of one entry share.
struct EntryState {
  RunContext& run;
  const Entry& entry;
  const FoundBackend& backend;
  std::filesystem::path folder;
  twinproof::run::EntryLog log;
  /// What its commands ran and read, by name, as each was at its first use.
  std::map<std::string, run::Input> inputs = {};
  /// When its first `run` step or fixture began. Code that is newer than that, the entry has built itself.
  std::optional<base::FileTime> building_since = std::nullopt;
  /// A twin missed an expectation, so later times may not be the device's.
  bool is_off_device = false;
  /// For each program that has been a twin, the fewest bytes that one of its results has needed.
  std::map<std::string, double> twin_bytes = {};
};

/// One command of a step, ready to run.
struct Call {
  const char* role;  // "twin", "reference", …, for messages
  const Words& words;
  /// On the device: pinned to it, and held to the step's expectations.
  bool is_subject = false;
  /// Its result: {output}, or else what it prints. Empty if it has none.
  std::filesystem::path output = {};
  int64_t count = 0;
  std::filesystem::path other_build = {};
};

struct Outcome {
  base::Ending ending;
  std::string account;              // "the twin exited with 3: its last words"
  std::vector<std::string> missed;  // expectations
  std::vector<std::string> notes;

  bool skipped() const { return ending.exited_with(kSkipExitCode); }
};

/// Runs the commands of one step, under the turn that it holds until it is destroyed or takes another.
class StepCommands {
 public:
  StepCommands(EntryState& state, const Step& step) : state_(state), step_(step) {}

  enum class Access : uint8_t { kHost, kDevice, kQuietHost, kQuietDevice };
  void take_turn(Access access);
  /// Keeps the turn if it is of this kind already.
  void change_turn(Access access) {
    if (!turn_ || access != access_) take_turn(access);
  }

  /// Notes the programs and inputs of `call` as the entry's own.
  void record(const Call& call);

  /// Returns the size of the largest file of data that the arguments of `call` name.
  double bytes_named_by(const Call& call) const;

  /// Throws if the command succeeds and leaves no output.
  Outcome run(const Call& call);
  /// Throws too unless it succeeds or skips.
  Outcome run_well(const Call& call);

  /// Records and runs a command that may build code or change any file.
  Outcome run_anything(const Call& call);

  /// Makes the step's fixture unless it is there already. Returns the account of a skip, or throws.
  std::string make_fixture();
  /// Gives `call` its output, from an entry that has already run the same if there is one. Returns the
  /// account of a skip, or throws. It gives up the turn.
  std::string run_reference(const Call& call);

  /// Whether both would start the same program with the same arguments.
  bool is_same_command(const Words& one, const Words& other) const;

  /// Runs the step's clean-up, even after an interrupt. Returns what went wrong with it.
  std::optional<std::string> clean_up();

 private:
  base::Command command_of(const Call& call) const;
  void note(const run::Input& input);
  Outcome run_building(const Call& call);
  Outcome execute(const Call& call, base::Seconds timeout, const base::Interrupt* interrupt);

  EntryState& state_;
  const Step& step_;
  Fixtures::Use fixture_;
  std::optional<devices::Turn> turn_;
  Access access_ = Access::kHost;
};

}  // namespace twinproof::ledger

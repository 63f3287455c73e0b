// A Plan is a ledger made explicit: every entry with every command. make_plan expands each row for each
// backend, with steps from plan_steps (step_planner.h). --list, --dry-run, `check` and a run all read it.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/process.h"
#include "base/secrets.h"
#include "kit/compare/truth.h"
#include "kit/ledger/parse/ledger.h"
#include "kit/report/result_folder.h"

namespace twinproof::ledger {

// Texts below may hold the marks of placeholders.h.

struct ParityStep {
  Words twin;
  Words reference;  // This may be empty.
  Words truth;      // If there is one, it replaces the tolerance.
  Rounding rounding;
  compare::Reading of_twin{compare::Format::kJson};
  compare::Reading of_reference{compare::Format::kJson};
  compare::Rules rules;
  bool must_equal_baseline = false;
  int64_t repeat = 1;
  bool repeats_within_tolerance = false;
};

struct RunStep {
  Words command;
  /// These exit codes are failures, and others errors. If there are none, every code is a failure.
  std::vector<int> failures;
};

struct Counts {
  int64_t short_run = 0;
  std::optional<int64_t> long_run;  // This is absent for "auto".
  /// "auto" looks for a long run that takes this much more than the short one, and at least twice as long.
  double auto_seconds = 0.25;
};

/// Says where the output holds the command's own measure of its work, which replaces the process's time.
struct OwnClock {
  std::string pointer;
  bool is_rate = false;  // A rate is in units a second, and anything else in seconds.
};

struct TimingStep {
  Words command;
  Words against;  // This may be empty.
  std::optional<Counts> counts;
  std::string unit;
  std::string counted;
  std::optional<double> max_slowdown;
  std::optional<OwnClock> own_clock;
  std::optional<double> bytes;  // The command moves so many for each unit, or in all if it has no counts.
  bool is_against_on_host = false;
};

/// The demands of a step on its twin, its `run` command or its timed command, beyond exiting 0.
struct Expectations {
  Words stderr_lacks;
  std::map<std::string, std::string> output_has;  // This maps pointers to JSON text.
  std::map<std::string, std::string> notes;       // This maps labels to regular expressions.

  bool can_fail() const { return !stderr_lacks.empty() || !output_has.empty(); }
};

struct Step {
  std::string name;
  std::variant<ParityStep, RunStep, TimingStep> work;
  Expectations expectations;
  Words make_fixture;  // These two may be empty.
  Words cleanup;
  base::Environment environment;
  std::string folder;
  std::string lock;  // This is "device", "none" or a file's name.
  base::Seconds timeout{};

  /// Returns the command of the twin, the `run` command or the timed command.
  const Words& command() const;
  /// Returns every command, with the key that gave it.
  std::vector<std::pair<const char*, Words>> commands() const;
};

struct Entry {
  std::string row;
  std::string what;
  std::string backend;
  std::filesystem::path folder;  // This is relative to the result folder.
  Words needs;
  std::vector<Step> steps;
};

struct BackendTable {
  std::string name;
  std::filesystem::path build;
  std::string match;
  std::string lock;  // This is empty for the default lock.
  Words probe;
  base::Environment environment;
  // These are passed to Slurm, and all may be empty.
  std::string gres;
  std::string constraint;
  Words sbatch;
};

struct Plan {
  std::string ledger;
  std::filesystem::path folder;  // The ledger's folder.
  std::filesystem::path out;
  std::map<std::string, BackendTable> backends;  // All that the ledger declares or uses.
  std::vector<Entry> entries;
  /// The private folder of a Slurm job, which shares `out` with other jobs.
  std::filesystem::path job;
  base::Secrets secrets;

  /// Returns one of the step's commands with these values filled in, and with the ledger's environment.
  base::Command command(const Entry& entry, const Step& step, const Words& words,
                        const std::map<Late, std::string>& values) const;

  /// Returns the folder for this process's reports.
  const std::filesystem::path& own_folder() const { return job.empty() ? out : job; }
  /// Returns the folder that {scratch} names, for files that last as long as the run.
  std::filesystem::path scratch() const { return report::ResultFolder::scratch_of(own_folder()); }
};

struct PlanSettings {
  Variables variables;  // These override the ledger's [vars].
  Words only_rows;      // These are ids or globs. An empty list selects all rows.
  Words only_backends;
  /// The key is a backend's name, or "" for all the other backends.
  std::map<std::string, std::filesystem::path> builds;
  std::filesystem::path out = "{out}";
  std::string threads = "{threads}";
  bool timing = true;
  int repetitions = 3;
  std::filesystem::path job;

  std::filesystem::path build_of(const std::string& backend, const Ledger& ledger) const;
};

/// Throws for any fault in the ledger, also in what is not selected, and for a selection that names nothing.
Plan make_plan(const Ledger& ledger, const PlanSettings& settings);

/// Returns whether one of the environment's values holds {build}.
bool names_build(const base::Environment& environment);

/// Describes the step's settings beyond its commands, such as "tolerance exact" and "repeat 2".
Words describe_settings(const Step& step);

}  // namespace twinproof::ledger

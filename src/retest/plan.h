// A ledger made explicit: every entry with every command. --list, --dry-run, `check` and a run all read this.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "compare/files.h"
#include "host/process.h"
#include "host/secrets.h"
#include "report/result_folder.h"
#include "retest/ledger.h"

namespace twinproof::retest {

// Texts below may hold the marks of retest/placeholders.h.

struct ParityStep {
  Words twin;
  Words reference;  // may be empty
  compare::Reading of_twin{compare::Format::kJson};
  compare::Reading of_reference{compare::Format::kJson};
  compare::Rules rules;
  bool must_equal_baseline = false;
  int64_t repeat = 1;
  bool repeats_within_tolerance = false;
};

struct RunStep {
  Words command;
};

struct Counts {
  int64_t short_run = 0;
  std::optional<int64_t> long_run;  // none for "auto"
  /// "auto" looks for a long run that takes this much more than the short one, and at least twice as long.
  double auto_seconds = 0.25;
};

/// Where the output holds the command's own measure of its work, to be used instead of the process's time.
struct OwnClock {
  std::string pointer;
  bool is_rate = false;  // units a second, not seconds
};

struct TimingStep {
  Words command;
  Words against;  // may be empty
  std::optional<Counts> counts;
  std::string unit;
  std::string counted;
  std::optional<double> max_slowdown;
  std::optional<OwnClock> own_clock;
};

/// What a step asks of its twin, its `run` command or its timed command, beyond exiting 0.
struct Expectations {
  Words stderr_lacks;
  std::map<std::string, std::string> output_has;  // JSON text, by pointer
  std::map<std::string, std::string> notes;       // regular expressions, by label

  bool can_fail() const { return !stderr_lacks.empty() || !output_has.empty(); }
};

struct Step {
  std::string name;
  std::variant<ParityStep, RunStep, TimingStep> work;
  Expectations expectations;
  Words make_fixture;  // these two may be empty
  Words cleanup;
  host::Environment environment;
  std::string folder;
  std::string lock;  // "device", "none" or a file's name
  host::Seconds timeout{};

  /// The twin, the `run` command or the timed command.
  const Words& command() const;
  /// Every command, with the key that gave it.
  std::vector<std::pair<const char*, Words>> commands() const;
};

struct Entry {
  std::string row;
  std::string what;
  std::string backend;
  std::filesystem::path folder;  // inside the result folder
  Words needs;
  std::vector<Step> steps;
};

struct Backend {
  std::string name;
  std::filesystem::path build;
  std::string match;
  std::string lock;  // empty for the default
  Words probe;
  host::Environment environment;
  // For Slurm; all may be empty.
  std::string gres;
  std::string constraint;
  Words sbatch;
};

struct Plan {
  std::string ledger;
  std::filesystem::path folder;  // the ledger's
  std::filesystem::path out;
  std::map<std::string, Backend> backends;  // all that the ledger declares or uses
  std::vector<Entry> entries;
  /// Of a Slurm job, which shares `out` with others: its own folder.
  std::filesystem::path job;
  host::Secrets secrets;

  /// Returns one of the step's commands with these values filled in, and with the ledger's environment.
  host::Command command(const Entry& entry, const Step& step, const Words& words,
                        const std::map<Late, std::string>& values) const;

  /// Where this process's reports go.
  const std::filesystem::path& own_folder() const { return job.empty() ? out : job; }
  /// {scratch}: for files that last as long as the run.
  std::filesystem::path scratch() const { return report::ResultFolder::scratch_of(own_folder()); }
};

struct PlanSettings {
  Variables variables;  // over the ledger's [vars]
  Words only_rows;      // ids or globs; none for all
  Words only_backends;
  /// By backend; "" for the others.
  std::map<std::string, std::filesystem::path> builds;
  std::filesystem::path out = "{out}";
  std::string threads = "{threads}";
  bool timing = true;
  std::filesystem::path job;

  std::filesystem::path build_of(const std::string& backend, const Ledger& ledger) const;
};

/// Throws for any fault in the ledger, also in what is not selected, and for a selection that names nothing.
Plan make_plan(const Ledger& ledger, const PlanSettings& settings);

/// A user's name as one harmless component of a path. Different names stay different.
std::string file_name(std::string_view name);

/// Whether one of its values holds {build}.
bool names_build(const host::Environment& environment);

/// The step's settings in words, beyond its commands: "tolerance exact", "repeat 2".
Words describe_settings(const Step& step);

}  // namespace twinproof::retest

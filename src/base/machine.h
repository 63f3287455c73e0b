// These give facts about this machine, for the record of a run.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace twinproof::base {

/// Counts the cores that this process may use.
int core_count();

size_t memory_bytes();

/// Returns the load over the last minute.
double load_average();

/// Two readings of these counters show the contention for processors during a command.
struct ProcessorUse {
  double children = 0;  // The children that have ended used this many processor seconds.
  double stolen = 0;    // A hypervisor has taken this many seconds, from all cores together.
  /// The seconds in which some task waited for a core, where the kernel counts them.
  std::optional<double> stalled;
  int others = 0;  // This many tasks besides the caller are running or ready to run.
  int cores = 1;

  static ProcessorUse now();
};

/// Estimates for how many of its `seconds` the one command that ran between two readings waited for a core.
double seconds_waited(const ProcessorUse& before, const ProcessorUse& after, double seconds);

std::string host_name();
std::string processor_name();

/// Prints the present time in strftime's `format`.
std::string utc_time(const char* format);

struct ProcessInfo {
  std::string user;
  std::string command;  // One short line.
};

std::optional<ProcessInfo> process_info(int pid);

struct Checkout {
  std::string commit;  // This is empty outside git.
  bool dirty = false;  // A tracked file differs from the commit.
};

Checkout checkout_of(const std::filesystem::path& folder);

}  // namespace twinproof::base

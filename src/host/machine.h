// Facts about this machine, for the record of a run.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace twinproof::host {

/// The cores that this process may use.
int core_count();

/// All that is installed.
size_t memory_bytes();

/// Over the last minute.
double load_average();

/// The counters from which the contention for processors during a command is told.
struct ProcessorUse {
  double children = 0;  // the processor seconds of the children that have ended
  double stolen = 0;    // the seconds that a hypervisor has taken, from all cores
  /// The seconds in which some task waited for a core, where the kernel counts them.
  std::optional<double> stalled;
  int others = 0;  // the tasks that are running or ready to, without the caller
  int cores = 1;

  static ProcessorUse now();
};

/// An estimate of how many of its `seconds` the one command that ran between two readings waited for a core.
double seconds_waited(const ProcessorUse& before, const ProcessorUse& after, double seconds);

std::string host_name();
std::string processor_name();

/// Now, by strftime's `format`.
std::string utc_time(const char* format);

struct ProcessInfo {
  std::string user;
  std::string command;  // one short line
};

std::optional<ProcessInfo> process_info(int pid);

struct Checkout {
  std::string commit;  // empty outside git
  bool dirty = false;  // a tracked file differs from the commit
};

Checkout checkout_of(const std::filesystem::path& folder);

}  // namespace twinproof::host

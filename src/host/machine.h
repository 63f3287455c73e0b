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

#include "host/machine.h"

#include <pwd.h>
#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <ctime>
#include <fstream>

#include "host/process.h"
#include "host/text.h"

namespace twinproof::host {

size_t memory_bytes() { return static_cast<size_t>(::sysconf(_SC_PHYS_PAGES)) * ::sysconf(_SC_PAGESIZE); }

int core_count() {
  cpu_set_t allowed;
  return ::sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

double load_average() {
  double load = 0;
  ::getloadavg(&load, 1);
  return load;
}

std::string host_name() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string processor_name() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    if (line.starts_with("model name")) return std::string(trim(line.substr(line.find(':') + 1)));
  }
  return "unknown processor";
}

std::string utc_time(const char* format) {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), format, ::gmtime_r(&now, &parts))};
}

std::optional<ProcessInfo> process_info(int pid) {
  const std::string folder = "/proc/" + std::to_string(pid);
  struct stat status = {};
  if (pid <= 0 || ::stat(folder.c_str(), &status) != 0) return std::nullopt;
  std::array<char, 4096> strings;
  passwd entry{};
  passwd* found = nullptr;
  ::getpwuid_r(status.st_uid, &entry, strings.data(), strings.size(), &found);
  std::array<char, 100> command{};
  std::ifstream(folder + "/cmdline").read(command.data(), command.size());
  return ProcessInfo{found != nullptr ? entry.pw_name : "user " + std::to_string(status.st_uid),
                     std::string(trim(one_line({command.data(), command.size()})))};
}

Checkout checkout_of(const std::filesystem::path& folder) {
  const Captured head = capture({{"git", "rev-parse", "--verify", "-q", "HEAD"}, {}, folder});
  if (!head.ending.succeeded()) return {};
  const Captured changes =
      capture({{"git", "--no-optional-locks", "status", "--porcelain", "-uno"}, {}, folder});
  return {std::string(trim(head.out)), !changes.out.empty()};
}

}  // namespace twinproof::host

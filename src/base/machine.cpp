#include "base/machine.h"

#include <pwd.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <ctime>
#include <fstream>

#include "base/process.h"
#include "base/text.h"

namespace twinproof::base {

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

ProcessorUse ProcessorUse::now() {
  ProcessorUse use{.cores = core_count()};
  rusage usage{};
  ::getrusage(RUSAGE_CHILDREN, &usage);
  for (const timeval& time : {usage.ru_utime, usage.ru_stime})
    use.children += static_cast<double>(time.tv_sec) + 1e-6 * static_cast<double>(time.tv_usec);

  // The layouts of these files are those of proc(5) and of the kernel's psi.rst.
  std::string word;
  std::ifstream times("/proc/stat");
  for (int field = 0; field < 8; ++field) times >> word;
  if (double ticks = 0; times >> ticks) use.stolen = ticks / static_cast<double>(::sysconf(_SC_CLK_TCK));
  if (int ready = 0; std::ifstream("/proc/loadavg") >> word >> word >> word >> ready)
    use.others = std::max(ready - 1, 0);
  std::ifstream pressure("/proc/pressure/cpu");
  for (int field = 0; field < 4; ++field) std::getline(pressure, word, '=');
  if (double microseconds = 0; pressure >> microseconds) use.stalled = 1e-6 * microseconds;
  return use;
}

// Linux keeps no total of the waits of a process and its descendants, so this takes the least of three
// bounds.
double seconds_waited(const ProcessorUse& before, const ProcessorUse& after, double seconds) {
  constexpr double kTimeSlice = 0.003;  // A task runs for about this long before it has to give way.
  const double worked = after.children - before.children;
  const int others = std::max(before.others, after.others);
  const bool is_parallel = worked > seconds;
  const double off_core = seconds - (is_parallel ? worked / after.cores : worked);
  // A fair scheduler makes a task wait in proportion to its work, and for a slice of each other task when it
  // wakes. Where that comes near to explaining all its time off the core, the command did not sleep at all.
  const double rivals = static_cast<double>(others) / after.cores;
  const bool is_computing = worked > kTimeSlice && off_core <= 2 * worked * (1 + rivals);
  const double for_its_work = is_parallel    ? seconds * rivals / (1 + rivals)
                              : is_computing ? off_core
                                             : worked * rivals + kTimeSlice * std::max(rivals - 1, 0.0);
  // The kernel's figure is a mean over the cores that are in use.
  const double stalled = before.stalled && after.stalled
                             ? (*after.stalled - *before.stalled) * std::min(others + 1, after.cores)
                         : is_parallel || others >= after.cores ? seconds
                                                                : 0;
  return std::max(std::min({off_core, for_its_work, stalled + after.stolen - before.stolen}), 0.0);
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
  std::string program;  // Its arguments may hold a secret.
  std::getline(std::ifstream(folder + "/comm"), program);
  return ProcessInfo{found != nullptr ? entry.pw_name : "user " + std::to_string(status.st_uid),
                     one_line(program)};
}

Checkout checkout_of(const std::filesystem::path& folder) {
  const Captured head = capture({{"git", "rev-parse", "--verify", "-q", "HEAD"}, {}, folder});
  if (!head.ending.succeeded()) return {};
  const Captured changes =
      capture({{"git", "--no-optional-locks", "status", "--porcelain", "-uno"}, {}, folder});
  return {std::string(trim(head.out)), !changes.out.empty()};
}

}  // namespace twinproof::base

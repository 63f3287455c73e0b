#include "base/link_lock.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <condition_variable>
#include <csignal>
#include <fstream>
#include <random>

#include "base/file_lock.h"
#include "base/machine.h"
#include "base/text.h"

namespace twinproof::base {
namespace fs = std::filesystem;
namespace {

constexpr time_t kLifetimeSeconds = 30;
constexpr time_t kClockSlopSeconds = 10;  // dvc allows as much.
constexpr std::chrono::seconds kRenewal{5};

/// A process id means something only on one machine, and there only in one container.
std::string place_of_this_process() {
  struct stat space = {};
  ::stat("/proc/self/ns/pid", &space);
  return fmt::format("{}.{}", host_name(), space.st_ino);
}

/// A claim holds its own path, whose name is "LOCK|PLACE|PID|RANDOM". dvc breaks only a lock of that form.
struct Holder {
  fs::path claim;
  std::string place;
  int pid = 0;

  static Holder of(const fs::path& file) {
    std::string named;
    std::getline(std::ifstream(file), named);
    const std::string name = fs::path(named).filename();
    const std::vector<std::string> parts = split(name, '|');
    if (parts.size() != 4 || parts[0] != file.filename()) return {};
    return {file.parent_path() / name, parts[1], parse_number<int>(parts[2]).value_or(0)};
  }
};

void break_if_abandoned(const fs::path& file, const Holder& holder) {
  struct stat status = {};
  if (::lstat(file.c_str(), &status) != 0) return;
  const time_t now = ::time(nullptr);
  if (status.st_nlink == 1) {
    // Nobody claims it. It was made for flock, or whoever began to break it has died.
    if (now > status.st_ctime + kClockSlopSeconds) ::unlink(file.c_str());
  } else if (holder.pid > 0) {
    const bool is_gone = holder.place == place_of_this_process()
                             ? ::kill(holder.pid, 0) != 0 && errno == ESRCH
                             : now > status.st_mtime + kClockSlopSeconds;
    // Of all who find it abandoned, only one can remove the claim.
    if (is_gone && ::unlink(holder.claim.c_str()) == 0) ::unlink(file.c_str());
  }
}

std::string describe(const Holder& holder, const fs::path& file) {
  if (holder.pid <= 0) return fmt::format("another program; if none is running, remove {}", file.string());
  return fmt::format("pid {} on {}", holder.pid, one_line(holder.place.substr(0, holder.place.rfind('.'))));
}

}  // namespace

LinkLock::LinkLock(const fs::path& file)
    : file_(fs::absolute(file)),
      claim_(fmt::format("{}|{}|{}|{}", file_.string(), place_of_this_process(), ::getpid(),
                         std::random_device()())) {
  make_folders(file_.parent_path());
  write_file(claim_, claim_.native());
}

std::unique_ptr<LinkLock> LinkLock::acquire(const fs::path& file, const KeepWaitingFor& keep_waiting) {
  auto lock = std::make_unique<LinkLock>(file);
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(50))) {
    break_if_abandoned(lock->file_, Holder::of(lock->file_));
    lock->renew();
    const int code = ::link(lock->claim_.c_str(), lock->file_.c_str()) == 0 ? 0 : errno;
    if (code == 0 || lock->is_held()) break;  // NFS may report a failure for a link that it made.
    if (code != EEXIST) throw Error("could not lock " + file.string(), code);
    if (!keep_waiting(describe(Holder::of(lock->file_), file))) return nullptr;
  }
  lock->renewer_ = std::jthread([held = lock.get()](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock guard(mutex);
    std::condition_variable_any never;
    while (!never.wait_for(guard, stop, kRenewal, [&] { return stop.stop_requested(); })) held->renew();
  });
  return lock;
}

LinkLock::~LinkLock() {
  renewer_ = {};
  if (is_held()) ::unlink(file_.c_str());
  ::unlink(claim_.c_str());
}

bool LinkLock::is_held() const {
  std::error_code absent;
  return fs::equivalent(claim_, file_, absent);
}

void LinkLock::renew() const {
  const timespec end{.tv_sec = ::time(nullptr) + kLifetimeSeconds};
  ::utimensat(AT_FDCWD, claim_.c_str(), std::array{end, end}.data(), 0);
}

HeldLock lock_on_any_file_system(const fs::path& file, const KeepWaitingFor& keep_waiting) {
  try {
    std::optional<std::string> holder;
    auto lock = FileLock::acquire(file, FileLock::Mode::kExclusive, "", [&] {
      if (!holder) holder = FileLock::holder(file).value_or("another process");
      return keep_waiting(*holder);
    });
    return lock ? std::make_shared<FileLock>(std::move(*lock)) : nullptr;
  } catch (const NoFlock&) {
    return LinkLock::acquire(file.parent_path() / ".twinproof-lock", keep_waiting);
  }
}

}  // namespace twinproof::base

#include "base/process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "base/spawn.h"
#include "base/text.h"
#include "twinproof/error.h"

namespace twinproof::base {
namespace fs = std::filesystem;
namespace {

using Clock = std::chrono::steady_clock;

/// A running command and its output pipes. Destroying it ends its process group.
class Child {
 public:
  explicit Child(const Supervision& supervision) : supervision_(supervision) {}
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() { end_all(); }

  Ending run(Spawn& spawn) {
    if (const int code = start(spawn); code != 0) return {Ending::Kind::kNotStarted, code};
    const Ending ending = wait();
    end_all();
    // A daemon may keep a pipe open, and full; what the command wrote is at most one pipe's capacity.
    for (int i = 0; i < 16 && forward_output(); ++i) {
    }
    return ending;
  }

 private:
  int start(Spawn& spawn) {
    const Descriptor input = Descriptor::open("/dev/null", O_RDONLY);
    spawn.redirect(input.get(), STDIN_FILENO);
    std::array<Descriptor, 2> write_ends;
    for (size_t i = 0; i < 2; ++i) {
      std::array<int, 2> ends{};
      if (::pipe2(ends.data(), O_CLOEXEC) != 0) return errno;
      pipes_[i] = Descriptor(ends[0]);
      write_ends[i] = Descriptor(ends[1]);
      ::fcntl(ends[0], F_SETFL, O_NONBLOCK);
      spawn.redirect(ends[1], i == 0 ? STDOUT_FILENO : STDERR_FILENO);
    }
    started_ = Clock::now();
    return spawn.start(pid_, true);
  }

  Ending wait() {
    const Descriptor exit_event(static_cast<int>(::syscall(SYS_pidfd_open, pid_, 0)));
    const Interrupt* interrupt = supervision_.interrupt;
    for (;;) {
      std::array<pollfd, 4> events = {{{pipes_[0].get(), POLLIN, 0},
                                       {pipes_[1].get(), POLLIN, 0},
                                       {exit_event.get(), POLLIN, 0},
                                       {interrupt != nullptr ? interrupt->descriptor() : -1, POLLIN, 0}}};
      const Seconds left = supervision_.timeout - (Clock::now() - started_);
      // Before Linux 5.3 there is no event for the exit, so look every millisecond.
      ::poll(events.data(), events.size(),
             exit_event ? static_cast<int>(std::clamp(left.count() * 1000 + 1, 0.0, 1000.0)) : 1);
      if (const auto ending = ending_of(pid_, started_)) return *ending;
      if (events[3].revents != 0) return {Ending::Kind::kInterrupted, 0, Clock::now() - started_};
      if (left.count() <= 0) return {Ending::Kind::kTimedOut, 0, Clock::now() - started_};
      forward_output();
    }
  }

  /// One block from each pipe; false if neither had any.
  bool forward_output() {
    bool any = false;
    std::array<char, 1 << 16> block;
    for (size_t i = 0; i < 2; ++i) {
      const ssize_t got = pipes_[i] ? ::read(pipes_[i].get(), block.data(), block.size()) : -1;
      if (got == 0) pipes_[i] = {};
      if (got <= 0) continue;
      any = true;
      if (supervision_.on_output)
        supervision_.on_output(static_cast<Channel>(i), {block.data(), static_cast<size_t>(got)});
    }
    return any;
  }

  void end_all() {
    if (pid_ != 0) end_and_reap(std::exchange(pid_, 0));
  }

  const Supervision& supervision_;
  std::array<Descriptor, 2> pipes_;
  pid_t pid_ = 0;
  Clock::time_point started_;
};

}  // namespace

std::optional<fs::path> Command::program() const {
  if (arguments.empty() || arguments[0].empty()) return std::nullopt;
  const fs::path base = folder.empty() ? fs::current_path() : fs::absolute(folder);
  if (arguments[0].find('/') != std::string::npos) return base / arguments[0];
  const auto own = environment.find("PATH");
  const std::string path =
      own != environment.end() ? own->second : base::environment("PATH").value_or("/usr/bin:/bin");
  for (const std::string& place : split(path, ':')) {
    std::error_code ignored;
    fs::path file = base / place / arguments[0];
    if (::access(file.c_str(), X_OK) == 0 && fs::is_regular_file(file, ignored)) return file;
  }
  return std::nullopt;
}

std::string Ending::describe() const {
  switch (kind) {
    case Kind::kExited:
      return fmt::format("exited with {}", code);
    case Kind::kSignalled: {
      const char* name = ::sigabbrev_np(code);
      return name != nullptr ? fmt::format("was killed by SIG{}", name)
                             : fmt::format("was killed by signal {}", code);
    }
    case Kind::kTimedOut:
      return fmt::format("timed out after {:.1f} s", elapsed.count());
    case Kind::kInterrupted:
      return "was interrupted";
    case Kind::kUnknown:
      return "ended, but this process ignores or handles SIGCHLD, so its exit code is lost";
    case Kind::kNotStarted:
      break;
  }
  return "could not start: " + std::generic_category().message(code);
}

Ending run(const Command& command, const Supervision& supervision) {
  if (supervision.interrupt != nullptr && supervision.interrupt->raised())
    return {Ending::Kind::kInterrupted};
  Spawn spawn(command, supervision.lock);
  return Child(supervision).run(spawn);
}

Ending run_in_foreground(const Command& command, const FileLock& lock, const sigset_t& signals) {
  Spawn spawn(command, &lock);
  const Clock::time_point started = Clock::now();
  pid_t pid = 0;
  if (const int code = spawn.start(pid, false); code != 0) return {Ending::Kind::kNotStarted, code};
  for (;;) {
    if (const auto ending = ending_of(pid, started)) return *ending;
    siginfo_t info{};
    const timespec patience{0, 200'000'000};  // the thread that waited for the lock may take our SIGCHLD
    const int signal = ::sigtimedwait(&signals, &info, &patience);
    if (signal > 0 && signal != SIGCHLD && info.si_code == SI_USER) ::kill(pid, signal);
  }
}

Captured capture(const Command& command, Seconds timeout) {
  constexpr size_t kMostBytes = 16 << 20;
  Captured captured;
  const auto keep = [&](Channel channel, std::string_view text) {
    std::string& kept = channel == Channel::kOut ? captured.out : captured.error;
    kept += text.substr(0, kMostBytes - kept.size());
  };
  captured.ending = run(command, {timeout, keep});
  return captured;
}

std::string shell_words(const std::vector<std::string>& words) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=:,./@%";
  std::vector<std::string> quoted;
  for (const std::string& word : words) {
    const bool plain = !word.empty() && word.find_first_not_of(kPlain) == std::string::npos;
    quoted.push_back(plain ? word : fmt::format("'{}'", fmt::join(split(word, '\''), R"('\'')")));
  }
  return fmt::to_string(fmt::join(quoted, " "));
}

}  // namespace twinproof::base

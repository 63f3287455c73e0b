#include "base/warden.h"

#include <poll.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <csignal>

#include "base/spawn.h"
#include "twinproof/error.h"

namespace twinproof::base {
namespace {

/// Long enough for a container client to pass SIGTERM on, and for a driver to release a killed process.
constexpr std::chrono::seconds kGrace{3};

void nap() { ::poll(nullptr, 0, 2); }

void close_between(unsigned first, unsigned last) {
  if (first > last || ::syscall(SYS_close_range, first, last, 0) == 0) return;
  for (unsigned fd = first; fd <= std::min(last, 4095U); ++fd) ::close(static_cast<int>(fd));
}

/// The forked child of a threaded process: system calls only.
[[noreturn]] void keep_watch(int line, int lock) {
  sigset_t all;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, nullptr);
  ::setsid();
  const auto low = static_cast<unsigned>(std::min(line, lock));
  const auto high = static_cast<unsigned>(std::max(line, lock));
  if (low > 0) close_between(0, low - 1);
  close_between(low + 1, high - 1);
  close_between(high + 1, ~0U);

  pid_t target = 0;
  // If we were told no command, one may still have started; it then keeps the lock through its own
  // descriptor.
  if (::recv(line, &target, sizeof target, MSG_WAITALL) != sizeof target) ::_exit(0);
  pollfd command{target > 0 ? static_cast<int>(::syscall(SYS_pidfd_open, target, 0)) : -1, POLLIN, 0};
  char nothing = 0;
  ::recv(line, &nothing, 1, 0);  // returns when our parent is gone; otherwise it kills us first
  if (target < 0) end_group(-target, nap);
  while (target > 0 && ::kill(target, 0) == 0 && ::poll(&command, 1, 20) <= 0) {
  }
  ::flock(lock, LOCK_UN);
  ::_exit(0);
}

}  // namespace

Warden::Warden(int lock_descriptor) {
  auto [near_end, far_end] = socket_pair();
  line_ = std::move(near_end);
  pid_ = ::fork();
  if (pid_ < 0) throw Error("could not start a process", errno);
  if (pid_ == 0) keep_watch(far_end.get(), lock_descriptor);
}

Warden::~Warden() {
  ::kill(pid_, SIGKILL);
  ::waitpid(pid_, nullptr, 0);
}

void Warden::watch(pid_t target) const { ::send(line_.get(), &target, sizeof target, MSG_NOSIGNAL); }

void end_group(pid_t group, const std::function<void()>& idle) {
  for (const int signal : {SIGTERM, SIGKILL}) {
    if (::kill(-group, signal) != 0) return;
    ::kill(-group, SIGCONT);
    const auto deadline = std::chrono::steady_clock::now() + kGrace;
    do {
      idle();
      if (::kill(-group, 0) != 0) return;
    } while (std::chrono::steady_clock::now() < deadline);
  }
}

}  // namespace twinproof::base

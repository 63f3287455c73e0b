#include "host/interrupt.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>

#include "twinproof/error.h"

namespace twinproof::host {
namespace {

constexpr std::array kSignals = {SIGINT, SIGTERM, SIGHUP};

std::atomic<int> event_of_handler = -1;  // a signal handler can reach nothing but a global

void on_signal(int /*signal*/) {
  const int saved = errno;
  ::eventfd_write(event_of_handler, 1);
  errno = saved;
}

/// Leaves alone the hang-up that nohup told us to ignore.
void handle_signals(void (*handler)(int)) {
  for (const int signal : kSignals) {
    struct sigaction action = {};
    ::sigaction(signal, nullptr, &action);
    if (signal == SIGHUP && action.sa_handler == SIG_IGN) continue;
    action.sa_handler = handler;
    action.sa_flags = SA_RESTART;
    ::sigaction(signal, &action, nullptr);
  }
}

}  // namespace

Interrupt::Interrupt() : event_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (const int code = errno; !event_) throw Error("could not watch for signals", code);
  event_of_handler = event_.get();
  handle_signals(on_signal);
}

Interrupt::~Interrupt() { handle_signals(SIG_DFL); }

bool Interrupt::raised() const {
  pollfd event{event_.get(), POLLIN, 0};
  return ::poll(&event, 1, 0) > 0;
}

}  // namespace twinproof::host

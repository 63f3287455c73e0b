#include "cli/common/signals.h"

#include <sys/prctl.h>

#include <atomic>

namespace twinproof::cli {
namespace {

std::atomic<base::Interrupt*> interrupt_of_handler = nullptr;  // A signal handler can reach only a global.

void raise_interrupt(int /*signal*/) {
  if (base::Interrupt* interrupt = interrupt_of_handler) interrupt->raise();
}

}  // namespace

void prepare_for_children() {
  // Our own parent may have left SIGCHLD ignored, and the kernel then throws away how a child ended.
  std::signal(SIGCHLD, SIG_DFL);
  // Orphans come to us, so that we can reap them and see their group empty, whatever init does.
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
}

sigset_t yield_to_foreground_command() {
  ::prctl(PR_SET_CHILD_SUBREAPER, 0);
  sigset_t signals;
  ::sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGCHLD}) ::sigaddset(&signals, signal);
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

InterruptOnSignals::InterruptOnSignals(base::Interrupt& interrupt)
    : outer_(interrupt_of_handler.exchange(&interrupt)) {
  struct sigaction action = {};
  action.sa_handler = raise_interrupt;
  action.sa_flags = SA_RESTART;
  for (size_t i = 0; i < kSignals.size(); ++i) {
    ::sigaction(kSignals[i], nullptr, &before_[i]);
    const bool is_under_nohup = kSignals[i] == SIGHUP && before_[i].sa_handler == SIG_IGN;
    if (!is_under_nohup) ::sigaction(kSignals[i], &action, nullptr);
  }
}

InterruptOnSignals::~InterruptOnSignals() {
  for (size_t i = 0; i < kSignals.size(); ++i) ::sigaction(kSignals[i], &before_[i], nullptr);
  interrupt_of_handler = outer_;
}

}  // namespace twinproof::cli

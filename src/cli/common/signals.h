// The program's process-wide settings. Nothing outside cli/ may make any, since that code also runs inside
// other people's programs.
#pragma once

#include <array>
#include <csignal>

#include "base/interrupt.h"

namespace twinproof::cli {

/// Lets us learn how each child ended, and reap the orphans of its process group.
void prepare_for_children();

/// For a command that takes over our terminal until we exit: its orphans are init's again, and the signals
/// that would end us before it are blocked. Returns those, for base::run_in_foreground.
sigset_t yield_to_foreground_command();

/// While it lives, SIGINT, SIGTERM and SIGHUP raise `interrupt` and do not end the program, so that children
/// can be ended and reports written.
class InterruptOnSignals {
 public:
  explicit InterruptOnSignals(base::Interrupt& interrupt);
  InterruptOnSignals(const InterruptOnSignals&) = delete;
  InterruptOnSignals& operator=(const InterruptOnSignals&) = delete;
  ~InterruptOnSignals();

 private:
  static constexpr std::array kSignals = {SIGINT, SIGTERM, SIGHUP};

  base::Interrupt* outer_;
  std::array<struct sigaction, kSignals.size()> before_{};
};

}  // namespace twinproof::cli

#include "base/interrupt.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <cerrno>

#include "twinproof/error.h"

namespace twinproof::base {

Interrupt::Interrupt() : event_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (const int code = errno; !event_) throw Error("could not make an event descriptor", code);
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes what `raised` returns
void Interrupt::raise() noexcept {
  const int saved = errno;
  ::eventfd_write(event_.get(), 1);
  errno = saved;
}

bool Interrupt::raised() const {
  pollfd event{event_.get(), POLLIN, 0};
  return ::poll(&event, 1, 0) > 0;
}

}  // namespace twinproof::base

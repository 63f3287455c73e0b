#pragma once

#include "host/files.h"

namespace twinproof::host {

/// While it lives, SIGINT, SIGTERM and SIGHUP no longer end the program but raise this, so that children can
/// be ended and reports written. At most one may exist.
class Interrupt {
 public:
  Interrupt();
  Interrupt(const Interrupt&) = delete;
  Interrupt& operator=(const Interrupt&) = delete;
  ~Interrupt();

  bool raised() const;
  /// Readable once raised, for poll(2).
  int descriptor() const { return event_.get(); }

 private:
  Descriptor event_;
};

}  // namespace twinproof::host

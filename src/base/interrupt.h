#pragma once

#include "base/files.h"

namespace twinproof::base {

/// A cancellation token. Work that is given one stops soon after it is raised, ends its children and still
/// reports what it did. Any number may exist, and one that is raised stays so.
class Interrupt {
 public:
  Interrupt();
  Interrupt(const Interrupt&) = delete;
  Interrupt& operator=(const Interrupt&) = delete;

  /// Any thread may call this, and so may a signal handler.
  void raise() noexcept;
  bool raised() const;
  /// Readable once raised, for poll(2).
  int descriptor() const { return event_.get(); }

 private:
  Descriptor event_;
};

}  // namespace twinproof::base

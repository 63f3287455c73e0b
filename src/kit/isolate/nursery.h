#pragma once

#include "base/process.h"

namespace twinproof::isolate {

/// A copy of this process that does nothing but fork children, one at a time. Each child starts with all that
/// was loaded when the nursery was made, and with nothing that came later or that an earlier child did.
class Nursery {
 public:
  /// `fork` is fork(2), or an interpreter's form of it. Each child runs `serve` on its end of a socket.
  Nursery(const std::function<int()>& fork, const std::function<void(base::Descriptor)>& serve);
  Nursery(const Nursery&) = delete;
  Nursery& operator=(const Nursery&) = delete;
  ~Nursery();

  /// Returns our end of the new child's socket.
  base::Descriptor start();

  struct Census {
    bool is_alive = false;
    /// The sum over the child and all that it has started.
    uint64_t resident_bytes = 0;
  };
  Census look() const;

  /// Kills the child and all that it has started, and says how the child ended.
  base::Ending end();

 private:
  pid_t pid_ = 0;
  pid_t child_ = 0;
  base::Descriptor line_;
};

}  // namespace twinproof::isolate

// NVIDIA's tracing library, which is loaded at run time.
#pragma once

#include <mutex>

#include "devices/trace.h"

namespace twinproof::devices {

/// Records every kernel and copy of this process, on any stream and from any thread. CUPTI has one set of
/// callbacks for a process, so there is one CuptiTrace at a time. It changes none of
/// CUPTI's other settings, so a profiler can run before and after it, though not at the same time.
class CuptiTrace {
 public:
  /// Throws with the reason if CUPTI is absent or will not trace.
  CuptiTrace();
  CuptiTrace(const CuptiTrace&) = delete;
  CuptiTrace& operator=(const CuptiTrace&) = delete;
  ~CuptiTrace();

  /// Returns what was recorded since the last call. The device must be idle.
  std::vector<Activity> take();

 private:
  struct Library;

  Library& library_;
  std::unique_lock<std::mutex> turn_;
};

}  // namespace twinproof::devices

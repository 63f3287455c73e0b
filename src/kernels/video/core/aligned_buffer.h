#pragma once

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <memory>
#include <string>

#include "twinproof/error.h"

namespace twinproof::video {

/// This zeroed host memory starts on a cache line. A large one asks for huge pages, since filters that step
/// from row to row would otherwise miss the TLB on every row.
template <class T>
class AlignedBuffer {
 public:
  explicit AlignedBuffer(size_t count) {
    constexpr size_t kHugePage = 2 << 20;
    const size_t bytes = count * sizeof(T);
    void* memory = nullptr;
    if (const int code = ::posix_memalign(&memory, bytes >= kHugePage ? kHugePage : 64, bytes); code != 0) {
      throw Error("could not allocate " + std::to_string(bytes) + " bytes", code);
    }
    if (bytes >= kHugePage) ::madvise(memory, bytes, MADV_HUGEPAGE);
    memory_.reset(static_cast<T*>(std::memset(memory, 0, bytes)));
  }

  T* data() const { return memory_.get(); }

 private:
  struct Free {
    void operator()(T* memory) const { std::free(memory); }
  };

  std::unique_ptr<T, Free> memory_;
};

}  // namespace twinproof::video

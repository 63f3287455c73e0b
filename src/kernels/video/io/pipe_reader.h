// Pipes are read ahead, so that their writers run beside us and one writer may feed them in any order.
#pragma once

#include <array>
#include <condition_variable>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "base/files.h"

namespace twinproof::video {

/// The pipes of one run share this. While we wait for one of them and another is full, their writer may be
/// one process that is blocked on the full one; or the first may merely be slow, and reading on would waste
/// memory. Only time tells, so the allowance doubles whenever such a wait has lasted in proportion to it.
struct PipeGroup {
  std::mutex mutex;  // It also guards the members of each PipeReader.
  std::condition_variable arrived;
  std::condition_variable room;
  size_t allowance = size_t{4} << 20;  // Each pipe may be read this many bytes ahead.
  int full = 0;                        // This many pipes have used that up.
};

/// A PipeReader reads one pipe on a thread of its own.
class PipeReader {
 public:
  PipeReader(base::Descriptor pipe, std::string name, std::shared_ptr<PipeGroup> group);
  PipeReader(const PipeReader&) = delete;
  PipeReader& operator=(const PipeReader&) = delete;
  ~PipeReader();

  /// Passes `count` bytes, or fewer at the end, and returns how many. They are copied unless `to` is null.
  uint64_t read(std::byte* to, uint64_t count);

  void allow_ahead(uint64_t bytes);

 private:
  static constexpr size_t kBlockBytes = 1 << 18;
  using Block = std::array<std::byte, kBlockBytes>;
  using Lock = std::unique_lock<std::mutex>;

  void fill();
  bool add_block(Lock& lock);
  size_t receive(std::byte* to, size_t most) const;
  bool wait_for_bytes(Lock& lock);

  base::Descriptor pipe_;
  base::Descriptor stop_event_;
  std::string name_;
  std::shared_ptr<PipeGroup> group_;
  std::deque<std::unique_ptr<Block>> blocks_;  // The first holds byte `passed_`.
  std::vector<std::unique_ptr<Block>> spare_;
  uint64_t received_ = 0;
  uint64_t passed_ = 0;
  bool ended_ = false;
  bool stopping_ = false;
  std::exception_ptr error_;
  std::thread thread_;
};

}  // namespace twinproof::video

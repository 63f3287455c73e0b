#include "kernels/video/io/pipe_reader.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "twinproof/error.h"

namespace twinproof::video {
namespace {

constexpr size_t kMostAhead = size_t{1} << 30;
/// Each tick of waiting justifies this much allowance: 100 MiB a second.
constexpr std::chrono::milliseconds kTick(10);
constexpr size_t kAheadPerTick = 1 << 20;

}  // namespace

PipeReader::PipeReader(base::Descriptor pipe, std::string name, std::shared_ptr<PipeGroup> group)
    : pipe_(std::move(pipe)), name_(std::move(name)), group_(std::move(group)) {
  stop_event_ = base::Descriptor(::eventfd(0, EFD_CLOEXEC));
  if (const int code = errno; !stop_event_) throw Error("could not read " + name_, code);
  ::fcntl(pipe_.get(), F_SETPIPE_SZ, 1 << 20);  // A larger pipe means fewer task switches.
  thread_ = std::thread([this] {
    std::exception_ptr error;
    try {
      fill();
    } catch (...) {
      error = std::current_exception();
    }
    const Lock lock(group_->mutex);
    error_ = error;
    ended_ = true;
    group_->arrived.notify_all();
  });
}

PipeReader::~PipeReader() {
  {
    const Lock lock(group_->mutex);
    stopping_ = true;
  }
  group_->room.notify_all();
  ::eventfd_write(stop_event_.get(), 1);
  thread_.join();
}

void PipeReader::allow_ahead(uint64_t bytes) {
  const Lock lock(group_->mutex);
  group_->allowance = std::clamp<uint64_t>(bytes, group_->allowance, kMostAhead);
  group_->room.notify_all();
}

void PipeReader::fill() {
  for (Lock lock(group_->mutex);;) {
    const size_t used = received_ % kBlockBytes;
    if (used == 0 && !add_block(lock)) return;
    std::byte* const to = blocks_.back()->data() + used;
    lock.unlock();
    const size_t got = receive(to, kBlockBytes - used);
    if (got == 0) return;
    lock.lock();
    received_ += got;
    group_->arrived.notify_all();
  }
}

/// Returns false if we are stopping.
bool PipeReader::add_block(Lock& lock) {
  ++group_->full;
  group_->room.wait(lock, [&] { return stopping_ || blocks_.size() * kBlockBytes < group_->allowance; });
  --group_->full;
  if (stopping_) return false;
  if (spare_.empty()) spare_.push_back(std::make_unique_for_overwrite<Block>());
  blocks_.push_back(std::move(spare_.back()));
  spare_.pop_back();
  return true;
}

/// Returns 0 at the end, or if we are stopping. A FIFO that has had no writer yet reads as ended, but polls
/// as silent.
size_t PipeReader::receive(std::byte* to, size_t most) const {
  for (;;) {
    std::array<pollfd, 2> events = {{{pipe_.get(), POLLIN, 0}, {stop_event_.get(), POLLIN, 0}}};
    const bool ready = ::poll(events.data(), events.size(), -1) > 0;
    if (events[1].revents != 0) return 0;
    const ssize_t got = ready ? ::read(pipe_.get(), to, most) : -1;
    if (got >= 0) return static_cast<size_t>(got);
    if (const int code = errno; code != EINTR && code != EAGAIN) throw Error("could not read " + name_, code);
  }
}

/// Returns false at the end.
bool PipeReader::wait_for_bytes(Lock& lock) {
  PipeGroup& group = *group_;
  const auto ready = [&] { return received_ > passed_ || ended_; };
  for (size_t justified = 0; !ready() && !group.arrived.wait_for(lock, kTick, ready);) {
    if (group.full > 0) justified += kAheadPerTick;
    if (justified < group.allowance) continue;
    if (group.allowance == kMostAhead) {
      fmt::print(
          stderr,
          "still waiting for {}, with {} MiB of the other input in memory; one process that writes both may "
          "run no further ahead on either\n",
          name_, kMostAhead >> 20);
      group.arrived.wait(lock, ready);
    }
    group.allowance = std::min(2 * group.allowance, kMostAhead);
    group.room.notify_all();
    justified = 0;
  }
  if (received_ == passed_ && error_) std::rethrow_exception(error_);
  return received_ > passed_;
}

uint64_t PipeReader::read(std::byte* to, uint64_t count) {
  uint64_t done = 0;
  for (Lock lock(group_->mutex); done < count && wait_for_bytes(lock);) {
    const size_t offset = passed_ % kBlockBytes;
    const uint64_t piece = std::min({count - done, received_ - passed_, uint64_t{kBlockBytes - offset}});
    if (to != nullptr) {
      const std::byte* from = blocks_.front()->data() + offset;
      lock.unlock();
      std::memcpy(to + done, from, piece);
      lock.lock();
    }
    done += piece;
    passed_ += piece;
    if (offset + piece < kBlockBytes) continue;
    spare_.push_back(std::move(blocks_.front()));
    blocks_.pop_front();
    group_->room.notify_all();
  }
  return done;
}

}  // namespace twinproof::video

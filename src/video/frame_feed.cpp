#include "video/frame_feed.h"

#include <fmt/format.h>
#include <tbb/parallel_for.h>

#include <cstring>

#include "twinproof/error.h"
#include "video/pair_layout.h"
#include "video/samples.h"

namespace twinproof::video {
namespace {

void check_lent_plane(const Plane& from, const Format& format, int plane) {
  if (from.data == nullptr)
    throw Error(fmt::format("plane {} is null, but a metric reads it", plane_name(plane)));
  const auto row_bytes = static_cast<ptrdiff_t>(format.row_bytes(plane));
  if (from.size.height > 1 && from.pitch < row_bytes && from.pitch > -row_bytes) {
    throw Error(fmt::format("plane {} has a pitch of {}, but its rows have {} bytes", plane_name(plane),
                            from.pitch, row_bytes));
  }
}

void pack_rows(const Plane& from, size_t row_bytes, std::byte* to) {
  constexpr size_t kBytesInATask = 1 << 19;
  tbb::parallel_for(tbb::blocked_range(0, from.size.height, kBytesInATask / row_bytes + 1), [&](auto rows) {
    for (int y = rows.begin(); y < rows.end(); ++y)
      std::memcpy(to + y * row_bytes, from.row<std::byte>(y), row_bytes);
  });
}

}  // namespace

FrameFeed::FrameFeed(const Job& job, Engine& engine, tbb::task_arena& arena, Take take)
    : job_(job),
      engine_(engine),
      arena_(arena),
      take_(std::move(take)),
      slots_(engine.width() + engine.lag()) {}

FrameFeed::~FrameFeed() {
  arena_.execute([&] {
    for (Slot& slot : slots_) slot.work.wait();
  });
}

void FrameFeed::push(const std::array<LentPicture, 2>& pair) {
  retire_until(started_ + 1 - std::ssize(slots_));
  for (size_t side = 0; side < 2; ++side) {
    try {
      copy(pair[side], side);
    } catch (const Error& error) {
      throw Error(
          fmt::format("{} frame {}: {}", side == 0 ? "reference" : "distorted", started_, error.what()));
    }
  }
  try {
    start({pair[0].on_device, pair[1].on_device});
  } catch (...) {
    failure_ = std::current_exception();
    throw;
  }
}

void FrameFeed::copy(const LentPicture& lent, size_t side) {
  const Format& format = job_.format();
  const PlaneTargets targets = engine_.targets(started_)[side];
  for (int plane = 0; plane < kPlanes; ++plane) {
    if (targets[plane] != nullptr) check_lent_plane(lent.picture[plane], format, plane);
  }
  if (lent.on_device) return engine_.copy_from_device(started_, side, lent.picture);
  for (int plane = 0; plane < kPlanes; ++plane) {
    if (targets[plane] == nullptr) continue;
    arena_.execute([&] {
      tbb::this_task_arena::isolate(
          [&] { pack_rows(lent.picture[plane], format.row_bytes(plane), targets[plane]); });
    });
    check_samples(format, plane, targets[plane]);
  }
}

void FrameFeed::start(Sides on_device) {
  const int64_t frame = started_++;
  engine_.start(frame, on_device);
  if (!works_in_finish()) return;
  Slot& slot = slot_of(slots_, frame);
  arena_.execute([&] {
    slot.work.run([this, &slot, frame] {
      try {
        slot.sums = engine_.finish(frame);
      } catch (...) {
        slot.error = std::current_exception();
      }
    });
  });
}

void FrameFeed::retire_until(int64_t frame) {
  if (failure_) std::rethrow_exception(failure_);
  try {
    for (; retired_ < frame; ++retired_) {
      Slot& slot = slot_of(slots_, retired_);
      if (works_in_finish()) {
        arena_.execute([&] { slot.work.wait(); });
      } else {
        slot.sums = engine_.finish(retired_);
      }
      if (slot.error) std::rethrow_exception(slot.error);
      take_(retired_, slot.sums);
    }
  } catch (...) {
    failure_ = std::current_exception();
    throw;
  }
}

int64_t FrameFeed::drain() {
  retire_until(started_);
  return started_;
}

}  // namespace twinproof::video

#pragma once

#include "kernels/video/clips/clip_pair.h"
#include "kernels/video/engine/job.h"

namespace twinproof::video {

/// A PairLayout says where the planes that a job needs lie in one block of memory.
class PairLayout {
 public:
  /// Rows start at multiples of `row_alignment` bytes.
  PairLayout(const Job& job, size_t row_alignment) : job_(&job) {
    const std::array<PlaneSet, 2> wanted = job.planes(0);
    for (int plane = 0; plane < kPlanes; ++plane) {
      pitches_[plane] = numeric::round_up(job.format().row_bytes(plane), row_alignment);
      for (size_t side = 0; side < 2; ++side) {
        offsets_[side][plane] = bytes_;
        if (wanted[side][plane])
          bytes_ += numeric::round_up<size_t>(pitches_[plane] * job.format().plane_size(plane).height, 256);
      }
    }
  }

  friend bool operator==(const PairLayout&, const PairLayout&) = default;

  size_t bytes() const { return bytes_; }
  size_t pitch(int plane) const { return pitches_[plane]; }

  PairTargets targets(void* block, int64_t frame) const {
    const std::array<PlaneSet, 2> wanted = job_->planes(frame);
    PairTargets targets{};
    for (size_t side = 0; side < 2; ++side) {
      for (int plane = 0; plane < kPlanes; ++plane) {
        if (wanted[side][plane])
          targets[side][plane] = static_cast<std::byte*>(block) + offsets_[side][plane];
      }
    }
    return targets;
  }

  /// Returns `frame` and its history, given the block that holds each frame.
  template <class BlockOf>
  Frames frames(int64_t frame, BlockOf block_of) const {
    Frames frames;
    for (int ago = 0; ago <= std::min<int64_t>(job_->history(), frame); ++ago) {
      const PairTargets data = targets(block_of(frame - ago), frame - ago);
      for (int plane = 0; plane < kPlanes; ++plane) {
        const auto pitch = static_cast<ptrdiff_t>(pitches_[plane]);
        frames[ago].reference[plane] = {data[0][plane], pitch, job_->format().plane_size(plane)};
        frames[ago].distorted[plane] = {data[1][plane], pitch, job_->format().plane_size(plane)};
      }
    }
    return frames;
  }

 private:
  const Job* job_;
  std::array<size_t, kPlanes> pitches_{};
  std::array<std::array<size_t, kPlanes>, 2> offsets_{};
  size_t bytes_ = 0;
};

/// Returns the element of a ring that serves `frame`.
template <class Ring>
auto& slot_of(Ring& ring, int64_t frame) {
  return ring[static_cast<size_t>(frame) % ring.size()];
}

}  // namespace twinproof::video

#pragma once

#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include <exception>
#include <functional>

#include "video/engine.h"

namespace twinproof::video {

/// A picture in somebody else's memory, with rows at any pitch and alignment.
struct LentPicture {
  Picture picture;
  bool on_device = false;
};

/// Runs pairs that a caller hands over one by one through an engine, as run_pipeline does those of files.
class FrameFeed {
 public:
  using Take = std::function<void(int64_t, std::span<const Sum>)>;

  /// `take` gets each frame's sums, in frame order, inside a later `push` or `drain`.
  FrameFeed(const Job& job, Engine& engine, tbb::task_arena& arena, Take take);
  FrameFeed(const FrameFeed&) = delete;
  FrameFeed& operator=(const FrameFeed&) = delete;
  ~FrameFeed();

  /// Done with the pictures on return. A faulty pair is refused and leaves no trace; once the engine or
  /// `take` has failed, every call throws that error.
  void push(const std::array<LentPicture, 2>& pair);

  /// Finishes every frame, and returns how many there have been.
  int64_t drain();

 private:
  struct Slot {
    tbb::task_group work;
    std::span<const Sum> sums;
    std::exception_ptr error;
  };

  void copy(const LentPicture& lent, size_t side);
  void start(Sides on_device);
  void retire_until(int64_t frame);
  /// An engine with no lag does its work inside `finish`, which therefore runs on the arena's threads.
  bool works_in_finish() const { return engine_.lag() == 0; }

  const Job& job_;
  Engine& engine_;
  tbb::task_arena& arena_;
  Take take_;
  std::vector<Slot> slots_;
  int64_t started_ = 0;
  int64_t retired_ = 0;
  std::exception_ptr failure_;
};

}  // namespace twinproof::video

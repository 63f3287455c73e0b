#include "video/pipeline.h"

#include <tbb/parallel_pipeline.h>

#include <atomic>

#include "twinproof/error.h"

namespace twinproof::video {
namespace {

/// One turn of the pipeline: it reads and starts `frame`, and finishes the frame `lag` before it.
struct Turn {
  int64_t frame = 0;
  ClipPair::Frames places;
  PairTargets targets{};
  std::span<const Sum> sums;
  std::exception_ptr error;  // waits here until the earlier frames have had their chance to fail
};

}  // namespace

int64_t run_pipeline(ClipPair& clips, Engine& engine,
                     const std::function<void(int64_t, std::span<const Sum>)>& take) {
  const int lag = engine.lag();
  int64_t frames = 0;
  // Bad input is not thrown through the pipeline, which would drop its other turns without destroying them.
  std::atomic<bool> damaged = false;
  std::exception_ptr first_error;

  const auto find = [&](tbb::flow_control& control) {
    Turn turn{.frame = frames, .targets = engine.targets(frames)};
    try {
      const auto places = damaged ? std::nullopt : clips.next(turn.targets);
      if (places) {
        turn.places = *places;
        ++frames;
      } else {
        control.stop();
      }
    } catch (const Error&) {
      turn.error = std::current_exception();
      damaged = true;
    }
    return turn;
  };
  const auto load = [&](Turn turn) {
    try {
      if (!turn.error) clips.load(turn.places, turn.targets);
    } catch (const Error&) {
      turn.error = std::current_exception();
    }
    turn.places = {};  // gives back what a scaled frame had borrowed
    return turn;
  };
  const auto start = [&](Turn turn) {
    if (!first_error) first_error = turn.error;
    turn.error = first_error;
    if (first_error) damaged = true;
    if (!first_error) engine.start(turn.frame, {});
    return turn;
  };
  const auto finish = [&](Turn turn) {
    if (!turn.error && turn.frame >= lag) turn.sums = engine.finish(turn.frame - lag);
    return turn;
  };
  const auto hand_over = [&](const Turn& turn) {
    if (!turn.error && turn.frame >= lag) take(turn.frame - lag, turn.sums);
  };

  using tbb::make_filter;
  constexpr auto kInOrder = tbb::filter_mode::serial_in_order;
  constexpr auto kParallel = tbb::filter_mode::parallel;
  tbb::parallel_pipeline(engine.width(), make_filter<void, Turn>(kInOrder, find) &
                                             make_filter<Turn, Turn>(kParallel, load) &
                                             make_filter<Turn, Turn>(kInOrder, start) &
                                             make_filter<Turn, Turn>(kParallel, finish) &
                                             make_filter<Turn, void>(kInOrder, hand_over));
  if (first_error) std::rethrow_exception(first_error);
  for (int64_t frame = std::max<int64_t>(frames - lag, 0); frame < frames; ++frame)
    take(frame, engine.finish(frame));
  return frames;
}

}  // namespace twinproof::video

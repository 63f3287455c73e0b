#include <tbb/parallel_pipeline.h>

#include <atomic>

#include "kernels/video/engine/engine.h"

namespace twinproof::video {
namespace {

/// A Token on its way through the pipeline reads and starts `frame`, and finishes the one `lag` before it.
struct Token {
  int64_t frame = 0;
  ClipPair::Frames places;
  PairTargets targets{};
  std::shared_ptr<const Sketches> sketches;
  std::span<const Sum> sums;
  std::exception_ptr error;  // It waits here until the earlier frames have had their chance to fail.
};

}  // namespace

int64_t run_pipeline(ClipPair& clips, Engine& engine, const TakeSums& take) {
  const int lag = engine.lag();
  int64_t frames = 0;
  // Bad input is not thrown through the pipeline, which would drop its other tokens without destroying them.
  std::atomic<bool> damaged = false;
  std::exception_ptr first_error;

  const auto find = [&](tbb::flow_control& control) {
    Token token{.frame = frames, .targets = engine.targets(frames)};
    try {
      const auto places = damaged ? std::nullopt : clips.next(token.targets);
      if (places) {
        token.places = *places;
        ++frames;
      } else {
        control.stop();
      }
    } catch (const Error&) {
      token.error = std::current_exception();
      damaged = true;
    }
    return token;
  };
  const auto load = [&](Token token) {
    try {
      if (!token.error) token.sketches = std::make_shared<Sketches>(clips.load(token.places, token.targets));
    } catch (const Error&) {
      token.error = std::current_exception();
    }
    for (Input::Frame& place : token.places) {
      if (place.on_device == nullptr) place = {};  // This gives back the memory of a frame that was kept.
    }
    return token;
  };
  const auto start = [&](Token token) {
    if (!first_error) first_error = token.error;
    token.error = first_error;
    if (first_error) damaged = true;
    if (first_error) return token;
    const Sides on_device = {token.places[0].on_device != nullptr, token.places[1].on_device != nullptr};
    for (size_t side = 0; side < 2; ++side) {
      if (on_device[side]) engine.take_decoded(token.frame, side, std::exchange(token.places[side], {}));
    }
    engine.start(token.frame, on_device);
    return token;
  };
  const auto finish = [&](Token token) {
    if (!token.error && token.frame >= lag) token.sums = engine.finish(token.frame - lag);
    return token;
  };
  const auto hand_over = [&](const Token& token) {
    if (!token.error) clips.watch(*token.sketches);
    if (!token.error && token.frame >= lag) take(token.frame - lag, token.sums);
  };

  using tbb::make_filter;
  constexpr auto kInOrder = tbb::filter_mode::serial_in_order;
  constexpr auto kParallel = tbb::filter_mode::parallel;
  tbb::parallel_pipeline(engine.width(), make_filter<void, Token>(kInOrder, find) &
                                             make_filter<Token, Token>(kParallel, load) &
                                             make_filter<Token, Token>(kInOrder, start) &
                                             make_filter<Token, Token>(kParallel, finish) &
                                             make_filter<Token, void>(kInOrder, hand_over));
  if (first_error) std::rethrow_exception(first_error);
  for (int64_t frame = std::max<int64_t>(frames - lag, 0); frame < frames; ++frame)
    take(frame, engine.finish(frame));
  return frames;
}

}  // namespace twinproof::video

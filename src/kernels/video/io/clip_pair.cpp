#include "kernels/video/io/clip_pair.h"

#include <fmt/format.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <cmath>

#include "base/text.h"
#include "kernels/video/core/samples.h"
#include "twinproof/error.h"

namespace twinproof::video {

ClipPair::ClipPair(const ClipSelection& selection) : selection_(selection) {
  if (selection.loop && !selection.count) throw Error("--loop needs --frame_cnt, or it would never end");
  if (!selection.scale.empty()) Rescaler::check_filter(selection.scale);
  std::array<ByteSource, 2> sources = ByteSource::open_both(selection.paths);
  for (size_t side = 0; side < 2; ++side)
    inputs_[side] = Input::open(std::move(sources[side]), selection.raw);
  check_formats();
  note_differences();
  for (size_t side = 0; side < 2; ++side) {
    const Input& input = *inputs_[side];
    if (selection.loop && !input.can_rewind())
      throw Error("--loop needs regular files of Y4M or raw YUV, and " + input.name() + " is none");
    input.check_length(selection.count ? std::optional(*selection.count + selection.skip[side])
                                       : std::nullopt);
  }
}

std::string ClipPair::names() const {
  return fmt::format("({}, {})", inputs_[0]->name(), inputs_[1]->name());
}

void ClipPair::check_formats() {
  const Format& a = inputs_[0]->format();
  const Format& b = inputs_[1]->format();
  if (a.size != b.size && selection_.scale.empty()) {
    throw Error(fmt::format(
        "dimensions do not match: {}x{}, {}x{} {}; --scale scales the distorted clip to the reference",
        a.size.width, a.size.height, b.size.width, b.size.height, names()));
  }
  if (a.chroma != b.chroma) {
    throw Error(fmt::format("pixel formats do not match: {}, {} {}", chroma_name(a.chroma),
                            chroma_name(b.chroma), names()));
  }
  if (a.depth != b.depth && !selection_.match_depths) {
    throw Error(fmt::format("bitdepths do not match: {}, {} {}", a.depth, b.depth, names()));
  }
  format_ = {a.size, std::max(a.depth, b.depth), a.chroma};
  if (a.size != b.size) rescaler_ = std::make_unique<Rescaler>(b, a.size, selection_.scale);
}

void ClipPair::note_differences() {
  constexpr double kRoundedRate = 1e-4;  // Containers round; 29.97 and 30 are ten times as far apart.
  const StreamHeader& a = inputs_[0]->header();
  const StreamHeader& b = inputs_[1]->header();
  if (a.frame_rate && b.frame_rate &&
      std::abs(*a.frame_rate - *b.frame_rate) > kRoundedRate * *a.frame_rate) {
    warnings_.push_back(fmt::format("frame rates differ: {:g}, {:g} {}; frames are paired by position",
                                    *a.frame_rate, *b.frame_rate, names()));
  }
  if (!a.colour_range.empty() && !b.colour_range.empty() && a.colour_range != b.colour_range) {
    warnings_.push_back(fmt::format("colour ranges differ: {}, {} {}; samples are scored as stored",
                                    a.colour_range, b.colour_range, names()));
  }
  for (const auto& input : inputs_) {
    if (input->header().interlaced)
      warnings_.push_back(input->name() + " is interlaced; whole frames are scored as stored");
  }
}

std::optional<int64_t> ClipPair::most_frames() const {
  std::optional<int64_t> most = selection_.count;
  for (size_t side = 0; side < 2 && !selection_.loop; ++side) {
    if (const auto stored = inputs_[side]->most_frames()) {
      most = std::min(most.value_or(INT64_MAX), std::max<int64_t>(*stored - selection_.skip[side], 0));
    }
  }
  return most;
}

void ClipPair::skip_first_frames() {
  for (int64_t n = 0; n < std::ranges::max(selection_.skip); ++n) {
    for (size_t side = 0; side < 2; ++side) {
      if (n >= selection_.skip[side] || inputs_[side]->next({})) continue;
      throw Error(fmt::format("{}: no frames to score: it has {}, and {} are skipped", inputs_[side]->name(),
                              base::counted(n, "frame"), selection_.skip[side]));
    }
  }
}

std::optional<ClipPair::Frames> ClipPair::next(const PairTargets& targets) {
  if (pairs_ == selection_.count) return std::nullopt;
  if (pairs_ == 0) skip_first_frames();
  const std::shared_ptr<Rescaler::Bench> bench = rescaler_ ? rescaler_->borrow() : nullptr;
  const PlaneTargets& distorted_targets = bench ? bench->source : targets[1];
  std::optional<Input::Frame> reference = inputs_[0]->next(targets[0]);
  std::optional<Input::Frame> distorted = inputs_[1]->next(distorted_targets);
  if (!(reference && distorted) && selection_.loop && pairs_ > 0) {
    for (const auto& input : inputs_) input->rewind();
    skip_first_frames();
    reference = inputs_[0]->next(targets[0]);
    distorted = inputs_[1]->next(distorted_targets);
  }
  if (reference && distorted) {
    ++pairs_;
    return Frames{{*reference, *distorted}, bench};
  }
  const size_t shorter = reference ? 1 : 0;
  if (pairs_ == 0) {
    throw Error(
        fmt::format("{}: no frames to score: {}", inputs_[shorter]->name(),
                    selection_.skip[shorter] > 0 ? "all of them are skipped" : "there is only a header"));
  }
  if (reference || distorted) {
    warnings_.push_back(fmt::format(R"("{}" ended before "{}". Scored {}.)", inputs_[shorter]->name(),
                                    inputs_[1 - shorter]->name(), base::counted(pairs_, "frame")));
  }
  return std::nullopt;
}

void ClipPair::load_side(const Frames& frames, size_t side, const PlaneTargets& targets) const {
  const Input& input = *inputs_[side];
  if (side == 1 && frames.bench) {
    if (targets == PlaneTargets{}) return;
    input.load(frames.places[side], frames.bench->source);
    frames.bench->scaler->scale(frames.bench->source, targets);
  } else {
    input.load(frames.places[side], targets);
  }
  const Format loaded{format_.size, input.format().depth, format_.chroma};
  for (int plane = 0; plane < kPlanes; ++plane) {
    if (targets[plane] != nullptr) deepen(loaded, plane, format_.depth, targets[plane]);
  }
}

void ClipPair::load(const Frames& frames, const PairTargets& targets) const {
  // The errors are kept apart, so that which one is reported does not depend on timing.
  std::array<std::exception_ptr, 2> errors;
  tbb::this_task_arena::isolate([&] {
    tbb::parallel_for(0, 2, [&](int side) {
      try {
        load_side(frames, side, targets[side]);
      } catch (const Error&) {
        errors[side] = std::current_exception();
      }
    });
  });
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

}  // namespace twinproof::video

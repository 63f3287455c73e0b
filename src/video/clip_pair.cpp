#include "video/clip_pair.h"

#include <fmt/format.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include "host/text.h"
#include "twinproof/error.h"

namespace twinproof::video {
namespace {

/// Both are opened before either is read, since one process may feed two FIFOs and open them in any order.
std::array<Input, 2> open_both(const ClipSelection& selection) {
  if (selection.paths[0] == "-" && selection.paths[1] == "-")
    throw Error("only one input can be standard input");
  ByteSource reference(selection.paths[0]);
  ByteSource distorted(selection.paths[1]);
  return {Input(std::move(reference), selection.raw), Input(std::move(distorted), selection.raw)};
}

}  // namespace

ClipPair::ClipPair(const ClipSelection& selection) : selection_(selection), inputs_(open_both(selection)) {
  check_formats();
  if (selection.loop && !selection.count) throw Error("--loop needs --frame_cnt, or it would never end");
  for (size_t side = 0; side < 2; ++side) {
    Input& input = inputs_[side];
    if (selection.loop && !input.is_regular_file())
      throw Error("--loop needs regular files, and " + input.name() + " is none");
    input.check_length(selection.count ? std::optional(*selection.count + selection.skip[side])
                                       : std::nullopt);
    for (int64_t n = 0; n < selection.skip[side]; ++n) {
      if (input.next({})) continue;
      throw Error(fmt::format("{}: no frames to score: it has {}, and {} are skipped", input.name(),
                              host::counted(n, "frame"), selection.skip[side]));
    }
  }
}

void ClipPair::check_formats() {
  const StreamHeader& a = inputs_[0].header();
  const StreamHeader& b = inputs_[1].header();
  const std::string names = fmt::format("({}, {})", inputs_[0].name(), inputs_[1].name());
  if (a.format.size != b.format.size) {
    throw Error(fmt::format("dimensions do not match: {}x{}, {}x{} {}", a.format.size.width,
                            a.format.size.height, b.format.size.width, b.format.size.height, names));
  }
  if (a.format.chroma != b.format.chroma) {
    throw Error(fmt::format("pixel formats do not match: {}, {} {}", chroma_name(a.format.chroma),
                            chroma_name(b.format.chroma), names));
  }
  if (a.format.depth != b.format.depth) {
    throw Error(fmt::format("bitdepths do not match: {}, {} {}", a.format.depth, b.format.depth, names));
  }
  if (a.frame_rate && b.frame_rate && *a.frame_rate != *b.frame_rate) {
    warnings_.push_back(fmt::format("frame rates differ: {:g}, {:g} {}; frames are paired by position",
                                    *a.frame_rate, *b.frame_rate, names));
  }
  if (!a.colour_range.empty() && !b.colour_range.empty() && a.colour_range != b.colour_range) {
    warnings_.push_back(fmt::format("colour ranges differ: {}, {} {}; samples are scored as stored",
                                    a.colour_range, b.colour_range, names));
  }
  for (const Input& input : inputs_) {
    if (input.header().interlaced)
      warnings_.push_back(input.name() + " is interlaced; whole frames are scored as stored");
  }
}

std::optional<int64_t> ClipPair::most_frames() const {
  std::optional<int64_t> most = selection_.count;
  for (size_t side = 0; side < 2 && !selection_.loop; ++side) {
    if (const auto stored = inputs_[side].most_frames()) {
      most = std::min(most.value_or(INT64_MAX), *stored - selection_.skip[side]);
    }
  }
  return most;
}

std::optional<ClipPair::Frames> ClipPair::next(const PairTargets& targets) {
  if (pairs_ == selection_.count) return std::nullopt;
  std::optional<Input::Frame> reference = inputs_[0].next(targets[0]);
  std::optional<Input::Frame> distorted = inputs_[1].next(targets[1]);
  if (!(reference && distorted) && selection_.loop && pairs_ > 0) {
    for (size_t side = 0; side < 2; ++side) inputs_[side].rewind_to(selection_.skip[side]);
    reference = inputs_[0].next(targets[0]);
    distorted = inputs_[1].next(targets[1]);
  }
  if (reference && distorted) {
    ++pairs_;
    return Frames{*reference, *distorted};
  }
  const size_t shorter = reference ? 1 : 0;
  if (pairs_ == 0) {
    throw Error(
        fmt::format("{}: no frames to score: {}", inputs_[shorter].name(),
                    selection_.skip[shorter] > 0 ? "all of them are skipped" : "there is only a header"));
  }
  if (reference || distorted) {
    warnings_.push_back(fmt::format(R"("{}" ended before "{}". Scored {}.)", inputs_[shorter].name(),
                                    inputs_[1 - shorter].name(), host::counted(pairs_, "frame")));
  }
  return std::nullopt;
}

void ClipPair::load(const Frames& frames, const PairTargets& targets) const {
  std::array<std::exception_ptr, 2>
      errors;  // kept apart, so that which one is reported does not depend on timing
  tbb::this_task_arena::isolate([&] {
    tbb::parallel_for(0, 2, [&](int side) {
      try {
        inputs_[side].load(frames[side], targets[side]);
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

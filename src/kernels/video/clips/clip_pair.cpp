#include "kernels/video/clips/clip_pair.h"

#include <fmt/format.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <future>

#include "base/text.h"
#include "twinproof/error.h"

namespace twinproof::video {
namespace {

Inputs open_inputs(const ClipSelection& selection) {
  std::vector<ByteSource> sources = open_sources(selection.paths, selection);
  const auto open = [&](size_t side) { return Input::open(std::move(sources[side]), selection.raw); };
  // Decoding a first frame takes a while. A pipe may never answer, so it waits for the reference's verdict.
  auto distorted = std::async(sources[1].size() ? std::launch::async : std::launch::deferred, open, 1);
  return {open(0), distorted.get()};
}

}  // namespace

std::vector<ByteSource> open_sources(std::span<const std::string> paths, const ClipSelection& selection) {
  if (selection.loop && !selection.count) throw Error("--loop needs --frame_cnt, or it would never end");
  std::vector<ByteSource> sources = ByteSource::open_all(paths);
  for (size_t i = 0; i < paths.size(); ++i) {
    if (selection.sync && (!sources[i].size() || paths[i] == "-"))
      throw Error("--sync reads each clip twice, so it needs files, and " + sources[i].name() + " is none");
  }
  return sources;
}

ClipPair::ClipPair(const ClipSelection& selection) : ClipPair(selection, open_inputs(selection)) {}

ClipPair::ClipPair(ClipSelection selection, Inputs inputs)
    : selection_(std::move(selection)),
      inputs_(std::move(inputs)),
      form_(CommonForm::of(inputs_, selection_, remarks_)),
      pairing_(inputs_, selection_) {
  selection_.shortest = selection_.shortest || selection_.as_libvmaf;
  if (selection_.sync) synchronise();
  for (size_t side = 0; side < 2; ++side) {
    const Input& input = *inputs_[side];
    if (!form_.conversions[side].does_nothing()) converters_[side].emplace(form_.conversions[side]);
    if (selection_.loop && !input.can_rewind())
      throw Error("--loop needs regular files of Y4M or raw YUV, and " + input.name() + " is none");
    input.check_length(selection_.count ? std::optional(*selection_.count + selection_.skip[side])
                                        : std::nullopt);
  }
  // Where only a few frames are missing, it is worth the run to learn which.
  if (const auto misfit = pairing_.known_misfit(AlignmentWatch::kReach)) throw Error(*misfit);
}

void ClipPair::synchronise() {
  constexpr int64_t kOverlap = 60;
  const int64_t reach = selection_.sync.value();
  ClipSelection again = selection_;
  again.sync.reset();
  again.shortest = true;
  ClipPair starts(again);
  const bool has_times = !selection_.as_stored &&
                         (inputs_[0]->header().has_timestamps() || inputs_[1]->header().has_timestamps());
  const auto skips =
      frames_to_skip({starts.opening(0, reach + kOverlap), starts.opening(1, reach + kOverlap)}, reach,
                     has_times ? std::optional(pairing_.interval(0)) : std::nullopt);
  if (!skips) {
    throw Error(fmt::format(
        "--sync finds no offset of up to {} at which the pictures match {}; --sync=N looks further",
        base::counted(reach, "frame"), names_of(inputs_)));
  }
  for (size_t side = 0; side < 2; ++side) {
    selection_.skip[side] += skips->at(side);
    if (skips->at(side) == 0) continue;
    remarks_.conversions.push_back(
        fmt::format("{}: --sync skips {}", inputs_[side]->name(), base::counted(skips->at(side), "frame")));
  }
}

Opening ClipPair::opening(size_t side, int64_t count) {
  std::vector<std::byte> luma(format().plane_bytes(0));
  Opening opening;
  while (std::ssize(opening.sketches) < count) {
    const std::optional<Input::Frame> frame = inputs_[side]->next_kept();
    if (!frame) break;
    if (frame->number < selection_.skip[side]) continue;
    load_side(*frame, side, {luma.data()});
    opening.sketches.push_back(Sketch::of(format(), luma.data()));
    opening.times.push_back(
        frame->time.value_or(static_cast<double>(frame->number) * pairing_.interval(side)));
  }
  return opening;
}

std::optional<int64_t> ClipPair::most_frames() const {
  std::optional<int64_t> most = selection_.count;
  // By its timestamps, a distorted frame may serve several pairs.
  const size_t sides = selection_.loop ? 0 : inputs_[0]->header().has_timestamps() ? 1 : 2;
  for (size_t side = 0; side < sides; ++side) {
    if (const auto stored = inputs_[side]->most_frames())
      most = std::min(most.value_or(INT64_MAX), std::max<int64_t>(*stored - selection_.skip[side], 0));
  }
  return most;
}

void ClipPair::decode_on(std::optional<DeviceDecoding> offer,
                         const std::array<std::bitset<kPlanes>, 2>& planes, int ladder) {
  if (selection_.decoding == Decoding::kSoftware) offer.reset();
  if (offer) {
    offer->clips = std::max(
        (inputs_[0]->header().is_decoded ? 1 : 0) + (inputs_[1]->header().is_decoded ? ladder : 0), 1);
  }
  if (offer && selection_.decoding == Decoding::kGpu) {
    offer->insists = true;
    offer->threads = 0;
  }
  for (size_t side = 0; side < 2; ++side) {
    if (offer) offer->planes = planes[side];
    if (offer && selection_.count) offer->most_frames = selection_.skip[side] + *selection_.count;
    inputs_[side]->decode_on(converters_[side] ? std::nullopt : offer);
    if (offer && converters_[side] && inputs_[side]->header().is_decoded)
      remarks_.decoders.push_back(inputs_[side]->name() +
                                  ": decoded in software, since it is converted on the host");
  }
}

std::optional<ClipPair::Frames> ClipPair::next(const PairTargets& targets) {
  const auto unless_converted = [&](size_t side) {
    return converters_[side] ? std::nullopt : std::optional(targets[side]);
  };
  return pairing_.next({unless_converted(0), unless_converted(1)});
}

void ClipPair::load_side(const Input::Frame& frame, size_t side, const PlaneTargets& targets) const {
  const auto load = [&](const PlaneTargets& planes) { inputs_[side]->load(frame, planes); };
  converters_[side] ? converters_[side]->convert(load, targets) : load(targets);
}

Sketches ClipPair::load(const Frames& frames, const PairTargets& targets) const {
  Sketches sketches;
  // The errors are kept apart, so that which one is reported does not depend on timing.
  std::array<std::exception_ptr, 2> errors;
  tbb::this_task_arena::isolate([&] {
    tbb::parallel_for(0, 2, [&](int side) {
      if (const Sketch* made = frames[side].on_device) {
        if (targets[side][0] != nullptr) sketches[side] = *made;
        return;
      }
      try {
        load_side(frames[side], side, targets[side]);
        if (targets[side][0] != nullptr) sketches[side] = Sketch::of(format(), targets[side][0]);
      } catch (const Error&) {
        errors[side] = std::current_exception();
      }
    });
  });
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
  return sketches;
}

Remarks ClipPair::finish() {
  const std::optional<std::string> misfit = pairing_.finish(remarks_);
  const std::optional<std::string> slip = watch_.finish();
  if (misfit) throw Error(*misfit + (slip ? ", but " + *slip : ""));
  for (const std::unique_ptr<Input>& input : inputs_) {
    if (const std::string path = input->decoding_path(); !path.empty())
      remarks_.decoders.push_back(input->name() + ": " + path);
  }
  if (slip) remarks_.warnings.push_back(*slip);
  return std::move(remarks_);
}

}  // namespace twinproof::video

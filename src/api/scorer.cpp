#include "twinproof/scorer.h"

#include <fmt/format.h>
#include <tbb/info.h>

#include <atomic>
#include <cmath>
#include <future>

#include "kernels/video/engine/session.h"
#include "kernels/video/metrics/table.h"
#include "kernels/video/score.h"
#include "numeric/element.h"
#include "numeric/ieee_arithmetic.h"

namespace twinproof {
namespace {

video::Format checked_format(const VideoFormat& given) {
  if (given.chroma > ChromaFormat::k444) throw Error("the chroma format is none of 4:2:0, 4:2:2 and 4:4:4");
  const video::Chroma chroma = given.chroma == ChromaFormat::k420   ? video::Chroma::k420
                               : given.chroma == ChromaFormat::k422 ? video::Chroma::k422
                                                                    : video::Chroma::k444;
  const video::Format format{{given.width, given.height}, given.depth, chroma};
  video::check_limits(format);
  return format;
}

/// More threads than cores would need a limit raised for the whole process, which is not ours.
int thread_count(int wanted) {
  if (wanted < 0) throw Error(fmt::format("threads must be 0 or more, not {}", wanted));
  const int cores = tbb::info::default_concurrency();
  return wanted == 0 ? cores : std::min(wanted, cores);
}

DeviceRef wanted_device(const Scorer::Options& options) {
  DeviceRef device = options.device;
  if (device.is_host()) device.backend = options.backend;
  if (options.backend != "auto" && options.backend != device.backend)
    throw Error(fmt::format("the backend is {}, but the device is {}", options.backend, device.describe()));
  return device;
}

video::LentPicture lent_picture(const FrameView& view, const video::Format& format) {
  video::LentPicture lent{.on_device = view.memory == MemoryKind::kDevice, .stream = view.stream};
  for (int plane = 0; plane < video::kPlanes; ++plane)
    lent.picture[plane] = {view.planes[plane], view.pitches[plane], format.plane_size(plane)};
  return lent;
}

ScoreSeries series_of(std::span<const double> values) {
  const auto [min, max, mean, harmonic_mean] = video::Pooled::of(values);
  return {{values.begin(), values.end()}, min, max, mean, harmonic_mean};
}

ClipScores clip_scores_of(const video::Scores& scores, const std::string& backend) {
  ClipScores result{.aggregates = {scores.aggregates().begin(), scores.aggregates().end()},
                    .backend = backend};
  for (const video::Column& column : scores.columns()) result.metrics[column.key] = series_of(column.values);
  return result;
}

/// A frame of luma alone counts as 4:2:0.
VideoFormat format_of(std::span<const TensorView> planes, int depth) {
  if (planes.size() != 1 && planes.size() != video::kPlanes)
    throw Error(fmt::format("a frame has one plane or three, not {}", planes.size()));
  for (const TensorView& plane : planes) {
    if (plane.shape.size() != 2 || std::ranges::max(plane.shape) > video::kLongestSide)
      throw Error(fmt::format("a plane has rows and columns, and this one has the shape [{}]",
                              fmt::join(plane.shape, ", ")));
    if (plane.type != planes[0].type || plane.device.describe() != planes[0].device.describe())
      throw Error("the planes of a frame differ in their type or their device");
    if (!plane.strides.empty() && plane.strides[1] != 1 && plane.shape[1] > 1)
      throw Error("the samples of a row must lie side by side; make the plane contiguous");
  }
  const bool is_wide = planes[0].type == ElementType::kUint16 || planes[0].type == ElementType::kInt16;
  if (!is_wide && planes[0].type != ElementType::kUint8)
    throw Error(
        fmt::format("samples are uint8, uint16 or int16, not {}", numeric::info_of(planes[0].type).name));
  if (is_wide ? depth <= 8 : depth != 0 && depth != 8)
    throw Error(is_wide ? "16-bit samples need a depth of 10, 12 or 16"
                        : fmt::format("uint8 cannot hold a depth of {}", depth));
  VideoFormat format{static_cast<int>(planes[0].shape[1]), static_cast<int>(planes[0].shape[0]),
                     is_wide ? depth : 8};
  for (const ChromaFormat chroma : {ChromaFormat::k420, ChromaFormat::k422, ChromaFormat::k444}) {
    format.chroma = chroma;
    const video::Size size = checked_format(format).plane_size(1);
    if (std::ranges::all_of(planes.subspan(1), [&](const TensorView& plane) {
          return plane.shape == std::vector<int64_t>{size.height, size.width};
        }))
      return format;
  }
  throw Error("the chroma planes are none of 4:2:0, 4:2:2 and 4:4:4");
}

FrameView frame_of(std::span<const TensorView> planes) {
  FrameView frame{.memory = planes[0].device.is_host() ? MemoryKind::kHost : MemoryKind::kDevice,
                  .stream = planes[0].device.stream};
  for (size_t i = 0; i < planes.size(); ++i) {
    frame.planes.at(i) = planes[i].data;
    frame.pitches.at(i) = (planes[i].strides.empty() ? planes[i].shape[1] : planes[i].strides[0]) *
                          numeric::info_of(planes[i].type).bytes;
  }
  return frame;
}

video::ClipSelection selection_of(const ClipFiles& files) {
  static_assert(ClipFiles::kUsualSync == video::kUsualSyncFrames);
  if (std::min({files.frame_skip_ref, files.frame_skip_dist, files.frame_cnt}) < 0)
    throw Error("a number of frames is negative");
  if (files.sync < 0 || files.sync > video::kMostSyncFrames)
    throw Error(fmt::format("sync is from 0 to {} frames", video::kMostSyncFrames));
  video::ClipSelection clips{.paths = {files.reference, files.distorted},
                             .skip = {files.frame_skip_ref, files.frame_skip_dist},
                             .shortest = files.shortest,
                             .scale = files.scale,
                             .tags = {files.tags_ref, files.tags_dist},
                             .as_stored = files.as_stored};
  if (files.raw) clips.raw = checked_format(*files.raw);
  if (files.frame_cnt > 0) clips.count = files.frame_cnt;
  if (files.sync > 0) clips.sync = files.sync;
  if (!files.crop.empty()) clips.crop = video::parse_crop(files.crop);
  return clips;
}

}  // namespace

double ScoreSeries::percentile(double percent) const {
  if (frames.empty() || std::isnan(percent) || percent < 0 || percent > 100)
    throw Error("a percentile is from 0 to 100, and needs a frame");
  const numeric::IeeeArithmetic ieee;
  return video::percentile_of(frames, percent);
}

struct VideoModel::State {
  video::Model model;
};

VideoModel::VideoModel(const std::string& parameters) {
  const numeric::IeeeArithmetic ieee;
  state_ = std::make_shared<State>(State{{parameters, video::all_metrics()}});
}

std::string VideoModel::name() const { return state_->model.name(); }

class Scorer::State : public video::Session {
 public:
  using Session::Session;
};

Scorer::Scorer(const Options& options) {
  if (options.subsample < 1)
    throw Error(fmt::format("subsample must be 1 or more, not {}", options.subsample));
  const numeric::IeeeArithmetic ieee;
  state_ = std::make_unique<State>(video::all_metrics(), wanted_device(options),
                                   thread_count(options.threads), options.subsample);
  for (const std::string& model : options.models) add_model(VideoModel(model));
  for (const std::string& feature : options.features) add_feature(feature);
}

Scorer::Scorer(const VideoFormat& format, const Options& options) : Scorer(options) { start(format); }

Scorer::Scorer(Scorer&& other) noexcept = default;
Scorer& Scorer::operator=(Scorer&& other) noexcept = default;
Scorer::~Scorer() = default;

void Scorer::add_model(const VideoModel& model) {
  const numeric::IeeeArithmetic ieee;
  state_->add_model(model.state_->model);
}

void Scorer::add_feature(const std::string& feature) {
  const numeric::IeeeArithmetic ieee;
  state_->add_feature(feature);
}

void Scorer::start(const VideoFormat& format) {
  // oneTBB hands the settings under which an arena starts to its workers.
  const numeric::IeeeArithmetic ieee;
  if (state_->requests().list().empty()) throw Error("there is nothing to score; name a model or a feature");
  state_->start(checked_format(format));
}

std::string Scorer::backend() const { return state_->backend(); }

void Scorer::push(const FrameView& reference, const FrameView& distorted) {
  const numeric::IeeeArithmetic ieee;
  const video::Format& format = state_->job().format();
  state_->push({lent_picture(reference, format), lent_picture(distorted, format)});
}

void Scorer::push_planes(std::span<const TensorView> reference, std::span<const TensorView> distorted,
                         int depth) {
  const std::array sides = {reference, distorted};
  const std::array formats = {format_of(reference, depth), format_of(distorted, depth)};
  const video::Format wanted = backend().empty()
                                   ? checked_format(formats[reference.size() < distorted.size() ? 1 : 0])
                                   : state_->job().format();
  for (size_t side = 0; side < 2; ++side) {
    video::Format own = checked_format(formats[side]);
    if (sides[side].size() == 1) own.chroma = wanted.chroma;
    if (own != wanted)
      throw Error(fmt::format("a frame is {}, and the clip {}", describe(own), describe(wanted)));
    const DeviceRef& device = sides[side][0].device;
    if (!backend().empty() || device.is_host()) continue;
    if (const std::string& named = state_->device().backend; named == "auto" || named == device.backend)
      state_->use_device({device.backend, device.index});
  }
  if (backend().empty()) start(formats[reference.size() < distorted.size() ? 1 : 0]);
  push(frame_of(reference), frame_of(distorted));
}

std::optional<double> Scorer::score(const std::string& key, int64_t frame) {
  const numeric::IeeeArithmetic ieee;
  const std::span<const double> values = state_->values(key, frame, frame);
  return values.empty() ? std::nullopt : std::optional(values.front());
}

std::optional<ScoreSeries> Scorer::pooled(const std::string& key, int64_t first, int64_t last) {
  const numeric::IeeeArithmetic ieee;
  const std::span<const double> values = state_->values(key, first, last);
  return values.empty() ? std::nullopt : std::optional(series_of(values));
}

ClipScores Scorer::finish() {
  const numeric::IeeeArithmetic ieee;
  return clip_scores_of(state_->finish(), backend());
}

ClipScores score_files(const ClipFiles& files, const Scorer::Options& options,
                       const std::function<bool()>& keep_going) {
  if (options.subsample < 1)
    throw Error(fmt::format("subsample must be 1 or more, not {}", options.subsample));
  if (options.models.empty() && options.features.empty())
    throw Error("there is nothing to score; name a model or a feature");
  std::atomic<bool> is_stopped = false;
  const video::ScoreRequest request{
      .clips = selection_of(files),
      .models = options.models,
      .features = options.features,
      .predict = !options.models.empty(),
      .subsample = options.subsample,
      .device = wanted_device(options),
      .threads = thread_count(options.threads),
      .watch = [&](const video::ScoreResult& /*so_far*/, std::optional<int64_t> /*most_frames*/) {
        return [&](int64_t /*frames*/) {
          if (is_stopped) throw Error("the scoring was stopped");
        };
      }};
  std::future<video::ScoreResult> scoring = std::async(std::launch::async, [&] {
    const numeric::IeeeArithmetic ieee;
    return video::score(request, video::all_metrics());
  });
  while (keep_going && !is_stopped &&
         scoring.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready)
    is_stopped = !keep_going();
  video::ScoreResult result = scoring.get();
  if (is_stopped) throw Error("the scoring was stopped");
  const numeric::IeeeArithmetic ieee;
  ClipScores scores = clip_scores_of(result.scores, result.backend);
  scores.conversions = std::move(result.remarks.conversions);
  scores.warnings = std::move(result.remarks.warnings);
  return scores;
}

}  // namespace twinproof

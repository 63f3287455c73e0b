#include "twinproof/scorer.h"

#include <fmt/format.h>
#include <tbb/info.h>

#include "kernels/video/engine/session.h"
#include "kernels/video/metrics/table.h"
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

}  // namespace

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
  const video::Scores& scores = state_->finish();
  ClipScores result{.aggregates = {scores.aggregates().begin(), scores.aggregates().end()}};
  for (const video::Column& column : scores.columns()) result.metrics[column.key] = series_of(column.values);
  return result;
}

}  // namespace twinproof

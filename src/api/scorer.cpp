#include "twinproof/scorer.h"

#include <fmt/format.h>
#include <tbb/info.h>

#include "numeric/ieee_arithmetic.h"
#include "video/frame_feed.h"
#include "video/setup.h"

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

/// More than the cores would need a limit raised for the whole process, which is not ours.
int thread_count(int wanted) {
  if (wanted < 0) throw Error(fmt::format("threads must be 0 or more, not {}", wanted));
  const int cores = tbb::info::default_concurrency();
  return wanted == 0 ? cores : std::min(wanted, cores);
}

video::LentPicture lent_picture(const FrameView& view, const video::Format& format) {
  video::LentPicture lent{.on_device = view.memory == MemoryKind::kDevice};
  for (int plane = 0; plane < video::kPlanes; ++plane)
    lent.picture[plane] = {view.planes[plane], view.pitches[plane], format.plane_size(plane)};
  return lent;
}

ClipScores clip_scores(const video::Scores& scores) {
  ClipScores result{.aggregates = {scores.aggregates().begin(), scores.aggregates().end()}};
  for (const video::Column& column : scores.columns()) {
    const video::Pooled pooled = column.pooled();
    result.metrics[column.key] = {column.values, pooled.min, pooled.max, pooled.mean, pooled.harmonic_mean};
  }
  return result;
}

}  // namespace

class Scorer::State {
 public:
  State(const video::Format& format, const Options& options)
      : arena_(thread_count(options.threads)),
        setup_(options.models, options.features, options.backend, video::all_metrics()),
        job_(setup_.requests, format) {
    if (job_.tasks().empty()) throw Error("there is nothing to score; name a model or a feature");
    arena_.initialize();
    backend_ = video::open_backend(setup_.backend, job_, {arena_.max_concurrency()});
    feed_.emplace(job_, *backend_.engine, arena_,
                  [this](int64_t frame, std::span<const video::Sum> sums) { score(frame, sums); });
  }

  const std::string& backend() const { return backend_.name; }

  void push(const FrameView& reference, const FrameView& distorted) {
    feed().push({lent_picture(reference, job_.format()), lent_picture(distorted, job_.format())});
  }

  ClipScores finish() {
    if (feed().drain() == 0) throw Error("no frames to score: none was pushed");
    feed_.reset();
    backend_.engine.reset();
    for (const video::Task& task : job_.tasks()) {
      video::ScoreWriter writer(scores_, task.suffix);
      task.metric->finish(writer);
    }
    arena_.execute([&] { video::Model::predict_all(setup_.models, scores_); });
    return clip_scores(scores_);
  }

 private:
  video::FrameFeed& feed() {
    if (!feed_) throw Error("this scorer has finished its clip; make another for the next");
    return *feed_;
  }

  void score(int64_t frame, std::span<const video::Sum> sums) {
    for (const video::Task& task : job_.tasks()) {
      video::ScoreWriter writer(scores_, task.suffix);
      task.metric->score(frame, sums.subspan(task.first_sum, task.sum_count), writer);
    }
  }

  tbb::task_arena arena_;
  video::Setup setup_;
  video::Job job_;
  video::Backend backend_;
  video::Scores scores_;
  std::optional<video::FrameFeed> feed_;
};

Scorer::Scorer(const VideoFormat& format, const Options& options) {
  const numeric::IeeeArithmetic ieee;  // oneTBB hands the settings under which an arena starts to its workers
  state_ = std::make_unique<State>(checked_format(format), options);
}

Scorer::Scorer(Scorer&& other) noexcept = default;
Scorer& Scorer::operator=(Scorer&& other) noexcept = default;
Scorer::~Scorer() = default;

std::string Scorer::backend() const { return state_->backend(); }

void Scorer::push(const FrameView& reference, const FrameView& distorted) {
  const numeric::IeeeArithmetic ieee;
  state_->push(reference, distorted);
}

ClipScores Scorer::finish() {
  const numeric::IeeeArithmetic ieee;
  return state_->finish();
}

}  // namespace twinproof

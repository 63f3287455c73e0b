// This program times each stage of scoring on a GPU by itself, for bench/speed. It prints one line of JSON
// for each repetition, with milliseconds a frame:
//
//   files      the whole pipeline, as `twinproof score` runs it
//   reading    that pipeline with a device that does nothing
//   upload     the planes that the metrics need, from pinned memory
//   kernels    the kernels, on frames that are already in the engine's memory
//   resident   twinproof::Scorer, on frames in the caller's device memory
#include <fmt/format.h>
#include <tbb/task_arena.h>

#include <chrono>
#include <cmath>
#include <functional>

#include "base/text.h"
#include "kernels/video/engine/pair_layout.h"
#include "kernels/video/engine/session.h"
#include "kernels/video/metrics/table.h"
#include "twinproof/scorer.h"

namespace twinproof::video {
namespace {

constexpr std::string_view kUsage =
    "usage: twinproof-stages REFERENCE DISTORTED BACKEND (--model SPEC | --feature SPEC) SECONDS REPETITIONS "
    "STAGE...";

/// These are more frames than a GPU's cache holds at 4K, so that they come from its memory.
constexpr int64_t kResidentFrames = 8;

template <class Work>
double seconds_of(Work work) {
  const auto started = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count();
}

MetricRequests requests_of(const Scorer::Options& options) {
  Session session(all_metrics(), {options.backend}, 1, 1);
  for (const std::string& model : options.models) session.add_model({model, all_metrics()});
  for (const std::string& feature : options.features) session.add_feature(feature);
  return session.requests();
}

/// An IdleEngine lends an engine's pinned memory to the readers, and computes nothing.
class IdleEngine final : public Engine {
 public:
  explicit IdleEngine(Engine& lender) : lender_(lender) {}

  int width() const override { return lender_.width(); }
  int lag() const override { return lender_.lag(); }
  PairTargets targets(int64_t frame) override { return lender_.targets(frame); }
  void start(int64_t /*frame*/, Sides /*on_device*/) override {}
  std::span<const Sum> finish(int64_t /*frame*/) override { return {}; }

 private:
  Engine& lender_;
};

/// Each stage takes a number of frames and returns seconds.
class Stages {
 public:
  Stages(const ClipSelection& clips, const Scorer::Options& options)
      : clips_(clips),
        options_(options),
        job_(requests_of(options), ClipPair(clips).format()),
        layout_(job_, 1),
        module_(gpu::Module::find(options.backend)),
        device_(module_.open_device()),
        engine_(make_device_engine(job_, module_, module_.open_device(), {tbb_threads()})),
        pinned_(device_->allocate_pinned(layout_.bytes())),
        event_(device_->make_event()) {
    std::ranges::generate(resident_, [&] { return device_->allocate(layout_.bytes()); });
    stream_ = device_->make_stream();
    ClipPair pair(looping(kResidentFrames));
    for (const gpu::Memory& block : resident_) {
      const PairTargets targets = layout_.targets(pinned_.get(), 0);
      if (const auto places = pair.next(targets)) pair.load(*places, targets);
      send(block, 1);
    }
  }

  double files(int64_t frames) { return pipeline(*engine_, frames); }

  double reading(int64_t frames) {
    IdleEngine idle(*engine_);
    return pipeline(idle, frames);
  }

  double upload(int64_t frames) {
    return seconds_of([&] { send(resident_.back(), frames); });
  }

  /// This runs after `files`, which has left real frames on the device.
  double kernels(int64_t frames) {
    const int in_flight = engine_->width() + engine_->lag();
    return seconds_of([&] {
      for (int64_t frame = 0; frame < frames + in_flight; ++frame) {
        if (frame >= in_flight) engine_->finish(frame - in_flight);
        if (frame < frames) engine_->start(frame, {true, true});
      }
    });
  }

  /// The time leaves out what it takes to open and close a scorer.
  double resident(int64_t frames) {
    const double short_clip = through_scorer(kResidentFrames);
    return through_scorer(kResidentFrames + frames) - short_clip;
  }

  /// Returns the scores of the second frame of the last `resident`, to hold against a peer's.
  std::string scores() const {
    std::vector<std::string> members;
    for (const auto& [key, series] : scores_.metrics) {
      if (std::isfinite(series.frames.at(1)))
        members.push_back(fmt::format("\"{}\": {}", key, series.frames[1]));
    }
    return fmt::format("{{{}}}", fmt::join(members, ", "));
  }

 private:
  static int tbb_threads() { return tbb::this_task_arena::max_concurrency(); }

  ClipSelection looping(int64_t frames) const {
    return {.paths = clips_.paths, .count = frames, .loop = true};
  }

  double pipeline(Engine& engine, int64_t frames) const {
    ClipPair pair(looping(frames));
    return seconds_of([&] { run_pipeline(pair, engine, [](int64_t, std::span<const Sum>) {}); });
  }

  double through_scorer(int64_t frames) {
    const Format& format = job_.format();
    Scorer scorer(
        {format.size.width, format.size.height, format.depth, static_cast<ChromaFormat>(format.chroma)},
        options_);
    return seconds_of([&] {
      for (int64_t frame = 0; frame < frames; ++frame) scorer.push(view(frame, 0), view(frame, 1));
      scores_ = scorer.finish();
    });
  }

  void send(const gpu::Memory& block, int64_t times) {
    while (times-- > 0) stream_->upload(block.get(), layout_.bytes(), pinned_.get(), layout_.bytes(), 1);
    stream_->record(*event_);
    event_->wait();
  }

  FrameView view(int64_t frame, size_t side) const {
    const PlaneTargets planes = layout_.targets(slot_of(resident_, frame).get(), 0)[side];
    FrameView view{.memory = MemoryKind::kDevice};
    for (int plane = 0; plane < kPlanes; ++plane) {
      view.planes[plane] = planes[plane];
      view.pitches[plane] = static_cast<ptrdiff_t>(layout_.pitch(plane));
    }
    return view;
  }

  ClipSelection clips_;
  Scorer::Options options_;
  Job job_;
  PairLayout layout_;
  gpu::Module module_;
  std::unique_ptr<gpu::Device> device_;
  std::unique_ptr<Engine> engine_;
  gpu::Memory pinned_;
  std::array<gpu::Memory, kResidentFrames> resident_;
  std::unique_ptr<gpu::Event> event_;
  std::unique_ptr<gpu::Stream> stream_;
  ClipScores scores_;
};

struct Stage {
  const char* name;
  double (Stages::*run)(int64_t);
  int64_t frames = 2 * kResidentFrames;
};

void measure(const std::vector<std::string>& words) {
  if (words.size() < 8 || (words[3] != "--model" && words[3] != "--feature"))
    throw Error(std::string(kUsage));
  const auto seconds = base::parse_number<double>(words[5]);
  const auto repetitions = base::parse_number<int>(words[6]);
  if (!seconds || !repetitions) throw Error(std::string(kUsage));
  Scorer::Options options{.models = {}, .backend = words[2]};
  (words[3] == "--model" ? options.models : options.features).push_back(words[4]);

  Stages stages({.paths = {words[0], words[1]}}, options);
  std::vector table = {Stage{"files", &Stages::files}, Stage{"reading", &Stages::reading},
                       Stage{"upload", &Stages::upload}, Stage{"kernels", &Stages::kernels},
                       Stage{"resident", &Stages::resident}};
  stages.files(table[0].frames);  // loads the kernels
  std::erase_if(
      table, [&](const Stage& stage) { return std::count(words.begin() + 7, words.end(), stage.name) == 0; });
  for (Stage& stage : table) {
    for (double growth = 16; growth > 4;) {
      growth =
          std::max(*seconds / std::max(std::invoke(stage.run, stages, stage.frames), *seconds / 16), 1.0);
      stage.frames = static_cast<int64_t>(static_cast<double>(stage.frames) * growth);
    }
  }
  for (int repetition = 0; repetition < *repetitions; ++repetition) {
    fmt::print("{{");
    for (const Stage& stage : table) {
      fmt::print("\"{}\": {}, ", stage.name,
                 1000 * std::invoke(stage.run, stages, stage.frames) / static_cast<double>(stage.frames));
    }
    fmt::print("\"scores\": {}}}\n", stages.scores());
  }
}

}  // namespace
}  // namespace twinproof::video

int main(int argc, char** argv) {
  try {
    twinproof::video::measure({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "twinproof-stages: %s\n", error.what());
    return 2;
  }
}

// This engine runs the references or the SIMD twins. Frames run side by side, as do their metrics and tiles.
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include "kernels/video/core/aligned_buffer.h"
#include "kernels/video/engine/engine.h"
#include "kernels/video/engine/pair_layout.h"

namespace twinproof::video {
namespace {

/// Large frames keep the threads busy with their tiles, and more of them at once only take memory and time;
/// small ones need more.
int64_t frames_in_flight(Size size) {
  constexpr int64_t kPixels = int64_t{1} << 23;  // One 4K frame.
  return size.area() > 2 * kPixels ? 2 : std::max<int64_t>(kPixels / size.area(), 4);
}

class HostEngine final : public Engine {
 public:
  HostEngine(const Job& job, HostPath path, const EngineLimits& limits) : job_(job), layout_(job, 1) {
    const int64_t fitting = frames_in_flight(job.format().size);
    lanes_.resize(limits.slots(
        limits.threads == 1 ? 1 : static_cast<int>(std::min<int64_t>(fitting, 2L * limits.threads))));
    for (Lane& lane : lanes_) {
      lane.sums.resize(job.sum_count());
      for (const Task& task : job.tasks()) {
        lane.kernels.push_back(path == HostPath::kReference ? task.metric->reference() : task.metric->simd());
      }
    }
    while (std::ssize(blocks_) < limits.slots(width() + job.history())) blocks_.emplace_back(layout_.bytes());
  }

  int width() const override { return static_cast<int>(lanes_.size()); }
  int lag() const override { return 0; }
  PairTargets targets(int64_t frame) override {
    return layout_.targets(slot_of(blocks_, frame).data(), frame);
  }
  void start(int64_t /*frame*/, Sides /*on_device*/) override {}

  std::span<const Sum> finish(int64_t frame) override {
    Lane& lane = slot_of(lanes_, frame);
    std::ranges::fill(lane.sums, 0);
    const Frames frames = layout_.frames(frame, [&](int64_t n) { return slot_of(blocks_, n).data(); });
    tbb::this_task_arena::isolate([&] {
      tbb::parallel_for(size_t{0}, job_.tasks().size(), [&](size_t i) {
        const Task& task = job_.tasks()[i];
        if (job_.computes(task, frame))
          lane.kernels[i]->sum(frames, std::span(lane.sums).subspan(task.first_sum, task.sum_count));
      });
    });
    return lane.sums;
  }

 private:
  struct Lane {
    std::vector<std::unique_ptr<HostKernel>> kernels;
    std::vector<Sum> sums;
  };

  const Job& job_;
  PairLayout layout_;
  std::vector<Lane> lanes_;
  std::vector<AlignedBuffer<std::byte>> blocks_;
};

}  // namespace

std::unique_ptr<Engine> make_host_engine(const Job& job, HostPath path, const EngineLimits& limits) {
  return std::make_unique<HostEngine>(job, path, limits);
}

}  // namespace twinproof::video

#include <fmt/format.h>
#include <hwy/targets.h>
#include <sys/mman.h>
#include <tbb/parallel_for.h>

#include <chrono>

#include "base/machine.h"
#include "kernels/dnn/engines/engines.h"
#include "kernels/dnn/ops/operations.h"

namespace twinproof::dnn {
namespace {

struct PlainLoops {
  static std::string hardware() { return "plain loops"; }

  template <class Independent>
  void operator()(const Independent& step) const {
    for (int64_t point = 0; point < step.walk.count(); ++point) step(step.walk.at(point));
  }
  void operator()(const Product& product) const { (*this)(PlainProduct(product)); }
};

struct VectorsAndThreads {
  static std::string hardware() {
    const int64_t usable = hwy::SupportedTargets() & HWY_TARGETS;
    return hwy::TargetName(usable == 0 ? HWY_EMU128 : usable & -usable);
  }

  template <class Independent>
  void operator()(const Independent& step) const {
    constexpr size_t kGrain = 1024;
    tbb::parallel_for(tbb::blocked_range<int64_t>(0, step.walk.count(), kGrain), [&](const auto& range) {
      const Independent own = step;  // which no store can alias, so its members stay in registers
      own.walk.visit(range.begin(), range.end(), own);
    });
  }
  void operator()(const Product& product) const { multiply_in_tiles(product); }
};

/// Refuses more than the machine has, which Linux would grant and then answer by killing some process.
class HostAllocator {
 public:
  gpu::Memory operator()(size_t bytes) {
    const size_t installed = base::memory_bytes();
    total_ += bytes;
    if (total_ > installed)
      throw Error(fmt::format("the graph needs over {} MB of working memory, and this machine has {} MB",
                              total_ >> 20, installed >> 20));
    constexpr size_t kHugePage = size_t{2} << 20;
    const std::align_val_t alignment{bytes < kHugePage ? gpu::kAlignment : kHugePage};
    void* const memory = ::operator new(bytes, alignment);
    if (bytes >= kHugePage)
      madvise(memory, bytes, MADV_HUGEPAGE);  // page faults cost more than the arithmetic
    return {memory, [alignment](void* freed) { ::operator delete(freed, alignment); }};
  }

 private:
  size_t total_ = 0;
};

template <class Runner>
class HostEngine final : public graph::Engine {
 public:
  std::string hardware() const override { return Runner::hardware(); }

  Outcome run(const graph::Graph& graph, const graph::Inputs& inputs,
              const graph::Outputs& outputs) override {
    if (std::string refusal = refusal_of(graph, inputs, outputs); !refusal.empty())
      return {std::move(refusal)};
    HostAllocator allocator;
    const auto upload = [&](std::span<const std::byte> bytes) {
      gpu::Memory memory = allocator(bytes.size());
      std::ranges::copy(bytes, static_cast<std::byte*>(memory.get()));
      return memory;
    };
    const auto download = [](std::span<std::byte> to, const std::byte* from) {
      std::copy_n(from, to.size(), to.begin());
    };
    Program program({std::ref(allocator), upload, download});
    lower_graph(graph, {inputs, outputs}, program);

    const auto start = std::chrono::steady_clock::now();
    for (const Step& step : program.steps()) std::visit(Runner(), step);
    program.check();
    return {"", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count()};
  }
};

}  // namespace

std::unique_ptr<graph::Engine> reference_engine() { return std::make_unique<HostEngine<PlainLoops>>(); }
std::unique_ptr<graph::Engine> cpu_engine() { return std::make_unique<HostEngine<VectorsAndThreads>>(); }

}  // namespace twinproof::dnn

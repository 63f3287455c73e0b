#include <fmt/format.h>
#include <hwy/targets.h>
#include <sys/mman.h>
#include <tbb/parallel_for.h>

#include <chrono>
#include <map>
#include <mutex>
#include <utility>

#include "base/machine.h"
#include "kernels/dnn/engines/engines.h"
#include "kernels/dnn/ops/operations.h"

namespace twinproof::dnn {
namespace {

struct PlainLoops {
  static std::string hardware() { return "plain loops"; }
  static int64_t enough_points() { return INT64_MAX; }

  template <class Independent>
  void operator()(const Independent& step) const {
    for (int64_t point = 0; point < step.walk.count(); ++point) step(step.walk.at(point));
  }
  void operator()(const Product& product) const { (*this)(PlainProduct(product)); }

  void run(const Program& program) const {
    for (const Step& step : program.steps()) std::visit(*this, step);
  }
};

struct VectorsAndThreads {
  static std::string hardware() {
    const int64_t usable = hwy::SupportedTargets() & HWY_TARGETS;
    return hwy::TargetName(usable == 0 ? HWY_EMU128 : usable & -usable);
  }

  static int64_t enough_points() { return int64_t{tbb::this_task_arena::max_concurrency()} << 21; }

  static int64_t points_of(const Step& step) {
    return std::visit(
        [](const auto& one) -> int64_t {
          if constexpr (requires { one.walk; }) return one.walk.count();
          return 0;
        },
        step);
  }

  /// Each task takes a few rows through all the steps.
  static void run_rows(std::span<const Step> steps, int64_t rows) {
    constexpr int64_t kGrain = 2048;
    const int64_t longest = points_of(*std::ranges::max_element(steps, {}, points_of));
    const int64_t together =
        std::max<int64_t>(kGrain / std::max<int64_t>(longest / std::max<int64_t>(rows, 1), 1), 1);
    tbb::parallel_for(int64_t{0}, rows, together, [&](int64_t row) {
      for (const Step& step : steps) {
        const int64_t in_row = points_of(step) / rows;
        run_points(step, row * in_row, std::min(row + together, rows) * in_row);
      }
    });
  }

  void run(const Program& program) const {
    const std::span<const Step> steps = program.steps();
    auto stretch = program.stretches().begin();
    for (size_t next = 0; next < steps.size();) {
      if (stretch != program.stretches().end() && stretch->first == next) {
        run_rows(steps.subspan(next, stretch->end - next), stretch->rows);
        next = stretch++->end;
      } else if (const auto* product = std::get_if<Product>(&steps[next++])) {
        multiply_in_tiles(*product);
      } else {
        run_rows(steps.subspan(next - 1, 1), points_of(steps[next - 1]));
      }
    }
  }
};

constexpr size_t kHugePage = size_t{2} << 20;

/// Large blocks by their size.
using Blocks = std::multimap<size_t, gpu::Memory>;

/// Page faults cost more than the arithmetic, so one graph's large blocks serve the next if it is of that
/// size. Refuses more than the machine has, which Linux would grant and then answer by killing some process.
class HostAllocator {
 public:
  explicit HostAllocator(Blocks spare) : spare_(std::move(spare)) {}

  gpu::Memory operator()(size_t bytes) {
    const size_t installed = base::memory_bytes();
    total_ += bytes;
    if (total_ > installed)
      throw Error(fmt::format("the graph needs over {} MB of working memory, and this machine has {} MB",
                              total_ >> 20, installed >> 20));
    if (bytes < kHugePage) return allocate(bytes, gpu::kAlignment);
    if (auto block = spare_.extract(bytes)) return used_.insert(std::move(block))->second;
    const gpu::Memory memory = allocate(bytes, kHugePage);
    madvise(memory.get(), bytes, MADV_HUGEPAGE);
    return used_.emplace(bytes, memory)->second;
  }

  void free_spare() { spare_.clear(); }

  /// The kernel may take their pages whenever it needs them.
  Blocks leave() {
    for (const auto& [bytes, memory] : used_) madvise(memory.get(), bytes / kHugePage * kHugePage, MADV_FREE);
    return std::move(used_);
  }

 private:
  static gpu::Memory allocate(size_t bytes, size_t boundary) {
    const std::align_val_t alignment{boundary};
    return {::operator new(bytes, alignment),
            [alignment](void* freed) { ::operator delete(freed, alignment); }};
  }

  Blocks spare_;
  Blocks used_;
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
    HostAllocator allocator(exchange_spare({}));
    const auto upload = [&](std::span<const std::byte> bytes) {
      gpu::Memory memory = allocator(bytes.size());
      std::ranges::copy(bytes, static_cast<std::byte*>(memory.get()));
      return memory;
    };
    const auto download = [](std::span<std::byte> to, const std::byte* from) {
      std::copy_n(from, to.size(), to.begin());
    };
    Program program({std::ref(allocator), upload, download, Runner::enough_points()});
    lower_graph(graph, {inputs, outputs}, program);
    allocator.free_spare();

    const auto start = std::chrono::steady_clock::now();
    Runner().run(program);
    program.check();
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    exchange_spare(allocator.leave());
    return {"", elapsed.count()};
  }

 private:
  Blocks exchange_spare(Blocks blocks) {
    const std::scoped_lock lock(mutex_);
    return std::exchange(spare_, std::move(blocks));
  }

  std::mutex mutex_;
  Blocks spare_;
};

}  // namespace

std::unique_ptr<graph::Engine> reference_engine() { return std::make_unique<HostEngine<PlainLoops>>(); }
std::unique_ptr<graph::Engine> cpu_engine() { return std::make_unique<HostEngine<VectorsAndThreads>>(); }

}  // namespace twinproof::dnn

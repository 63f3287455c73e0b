#include "kit/timing/host_meter.h"

#include <sys/resource.h>

#include <atomic>
#include <chrono>

#include "base/machine.h"
#include "passes/operand.h"

namespace twinproof::timing {
namespace {

using devices::Lane;

/// Each side keeps getting the same memory for its results, and where that lies moves its time by about this
/// share.
constexpr double kBiasOfALayout = 0.02;

void evict(std::span<const std::byte> bytes) {
  constexpr size_t kLine = 64;
  for (size_t offset = 0; offset < bytes.size(); offset += kLine) {
#if defined(__x86_64__)
    __builtin_ia32_clflush(&bytes[offset]);
#elif defined(__aarch64__)
    asm volatile("dc civac, %0" : : "r"(&bytes[offset]) : "memory");
#endif
  }
  std::atomic_thread_fence(std::memory_order_seq_cst);
}

double seconds_of(const std::function<void()>& call) {
  const auto started = std::chrono::steady_clock::now();
  call();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count();
}

struct ThreadUse {
  double seconds = 0;
  int64_t preemptions = 0;

  static ThreadUse now() {
    rusage usage{};
    timespec time{};
    ::getrusage(RUSAGE_THREAD, &usage);
    ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return {static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec), usage.ru_nivcsw};
  }
};

class HostMeter final : public devices::Meter {
 public:
  devices::MeterFacts facts() override {
    return {.method = "wall time", .device = base::processor_name(), .bias = kBiasOfALayout};
  }
  void begin() override { batch_ = {}; }

  void chill(Lane /*lane*/, std::span<const TensorView> tensors) override {
    for (const TensorView& tensor : tensors) {
      if (tensor.device.is_host()) evict(passes::bytes_spanned_by(tensor));
    }
  }

  void measure(Lane lane, const Work& work) override {
    const ThreadUse before = ThreadUse::now();
    double own = 0;
    const double whole =
        seconds_of([&] { work([&](const std::function<void()>& call) { own = seconds_of(call); }); });
    const ThreadUse after = ThreadUse::now();
    if (lane == Lane::kUntimed) return;
    const double seconds = own > 0 ? own : whole;
    const double off_core = std::max(whole - (after.seconds - before.seconds), 0.0);
    batch_.of(lane).push_back(
        {.seconds = seconds,
         .host = seconds,
         .elapsed = seconds,
         .unexplained = whole - seconds,
         .waited = after.preemptions > before.preemptions ? std::min(off_core, seconds) : 0});
  }

  devices::Batch end() override { return std::move(batch_); }

 private:
  devices::Batch batch_;
};

}  // namespace

std::unique_ptr<devices::Meter> host_meter() { return std::make_unique<HostMeter>(); }

}  // namespace twinproof::timing

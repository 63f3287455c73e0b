// A program for the SYCL device: the software binary64 beside the device's own, and beside the host's.
#include <iostream>
#include <span>

#include "gpu/awkward_double.h"
#include "kernels/gpu/dialect/dialect.h"
#include "numeric/elementary.h"

namespace twinproof::gpu {
namespace {

constexpr std::array kOperations = {"+", "-", "*", "/", "sqrt", "log2", "<", "to float", "from int64"};

template <class Float>
using Results = std::array<Float, kOperations.size()>;

template <class Float>
TP_HOST_DEVICE Results<Float> results_of(Float a, Float b, int64_t whole) {
  using std::sqrt;
  const Float positive = a * a + b * b;
  return {a + b,
          a - b,
          a * b,
          a / b,
          sqrt(positive),
          numeric::series_log2(positive),
          Float{a < b ? 1.F : 0.F},
          Float{static_cast<float>(a)},
          static_cast<Float>(whole)};
}

struct DoubleTrial {
  double a, b;
  int64_t whole;
  Results<SoftDouble> soft;
  Results<double> hard;
};

struct BothWays {
  static constexpr int kThreads = 64;
  static constexpr bool kUsesDouble = true;
  struct Shared {};

  DoubleTrial* trials;

  TP_DEVICE void operator()(Group& group, Shared& /*shared*/) const {
    DoubleTrial& t = trials[group.index() * kThreads + group.thread()];
    t.soft = results_of(SoftDouble{t.a}, SoftDouble{t.b}, t.whole);
    t.hard = results_of(t.a, t.b, t.whole);
  }
};

int count_differences(Device& device) {
  constexpr int kGroups = 2000;
  constexpr size_t kCount = size_t{kGroups} * BothWays::kThreads;
  const Memory memory = device.allocate_pinned(kCount * sizeof(DoubleTrial));
  const std::span trials(static_cast<DoubleTrial*>(memory.get()), kCount);
  std::mt19937_64 random(4);
  for (DoubleTrial& t : trials) {
    t = {.a = awkward_double(random), .whole = static_cast<int64_t>(random()) >> random() % 64};
    if (random() % 9 == 0) t.b = -t.a * (1 + std::ldexp(1, -static_cast<int>(random() % 53)));
    while (t.b == 0) t.b = awkward_double(random);
  }
  launch(*device.make_stream(), kGroups, BothWays{trials.data()});

  int differences = 0;
  for (const DoubleTrial& t : trials) {
    const Results<double> on_host = results_of(t.a, t.b, t.whole);
    for (size_t i = 0; i < kOperations.size(); ++i) {
      if (t.soft[i] == SoftDouble{t.hard[i]} && t.hard[i] == on_host[i]) continue;
      if (differences++ < 10)
        std::cout << kOperations[i] << " of " << std::hexfloat << t.a << " and " << t.b << "\n";
    }
  }
  std::cout << differences << " of " << kCount * kOperations.size() << " results differ on " << device.name()
            << "\n";
  return differences;
}

}  // namespace
}  // namespace twinproof::gpu

int main() {
  const auto device = twinproof::gpu::open_device();
  return twinproof::gpu::count_differences(*device) == 0 ? 0 : 1;
}

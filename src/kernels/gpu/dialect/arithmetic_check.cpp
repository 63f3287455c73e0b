// Built into every module. A wrong compiler flag or driver changes float results silently, so each way of
// going wrong is tried on the device, against the host, before any kernel is trusted.
#include <cmath>

#include "kernels/gpu/dialect/matrix.h"
#include "kernels/gpu/module.h"
#include "numeric/rolled.h"

namespace twinproof::gpu {
namespace {

constexpr int kTrials = 256;

constexpr std::array kFaults = {"fuses a multiplication with an addition", "does not fuse fma",
                                "does not round division correctly", "does not round square roots correctly",
                                "flushes subnormal numbers to zero"};

struct Trial {
  float a, b, c, tiny;
  std::array<float, kFaults.size()> results;
  float log2_a;
  bool has_other_matrix_sums;
};

struct TrialKernel {
  static constexpr int kThreads = kTrials;
  struct Shared {};

  Trial* trials;

  TP_DEVICE void operator()(Group& group, Shared& /*shared*/) const {
    Trial& t = trials[group.thread()];
    t.results = {t.a * t.b + t.c, gpu::fma(t.b, t.a, t.c), t.a / t.b, gpu::sqrt(t.a), t.tiny * t.a};
    t.log2_a = approximate_log2(t.a);
#ifdef TWINPROOF_MATRIX_UNITS
    __shared__ double factors[kTrials];
    factors[group.thread()] = (group.thread() % 3 == 0 ? t.c : t.a) / double{t.b};
    group.barrier();
    constexpr int kPitch = 52;  // the last term ends inside `factors`
    MatrixBlock block{group.thread() % MatrixBlock::kThreads};
    for (int step = 0; step < 2; ++step)
      block.add_products(block.factors({factors + step, 1, kPitch}, {factors + 7, 1, kPitch}));
    TP_UNROLL
    for (int i = 0; i < MatrixBlock::kOwn; ++i) {
      TP_UNROLL
      for (int j = 0; j < MatrixBlock::kOwn; ++j) {
        double sum = 0;
        TP_ROLLED
        for (int term = 0; term < 2 * MatrixBlock::kTerms; ++term) {
          const double* row = factors + term % MatrixBlock::kTerms * kPitch;
          sum = __builtin_fma(row[term / MatrixBlock::kTerms + block.row(i)], row[7 + block.column(j)], sum);
        }
        t.has_other_matrix_sums |= sum != block.sums[i][j];
      }
    }
#endif
  }
};

}  // namespace

void check_arithmetic(Device& device) {
  constexpr size_t kBytes = kTrials * sizeof(Trial);
  const Memory on_host = device.allocate_pinned(kBytes);
  const Memory on_device = device.allocate(kBytes);
  auto* trials = static_cast<Trial*>(on_host.get());
  uint32_t state = 1;
  const auto next_in_1_to_2 = [&] {
    state = state * 1664525 + 1013904223;
    return numeric::from_bits<float>(0x3F800000 | state >> 9);
  };
  for (int i = 0; i < kTrials; ++i) {
    trials[i] = {next_in_1_to_2(), next_in_1_to_2(), -next_in_1_to_2(), 0x1p-135F, {}, 0, false};
  }

  const auto stream = device.make_stream();
  const auto done = device.make_event();
  stream->upload(on_device.get(), kBytes, trials, kBytes, 1);
  launch(*stream, 1, TrialKernel{static_cast<Trial*>(on_device.get())});
  stream->download(trials, on_device.get(), kBytes);
  stream->record(*done);
  done->wait();

  const auto refuse = [&](const std::string& fault) {
    throw WrongArithmetic(device.name() + " " + fault +
                          ", so its results would differ from the reference; build " +
                          "twinproof's modules with their own compiler flags");
  };
  for (int i = 0; i < kTrials; ++i) {
    const Trial& t = trials[i];
    const std::array expected = {t.a * t.b + t.c, std::fma(t.a, t.b, t.c), t.a / t.b, std::sqrt(t.a),
                                 t.tiny * t.a};
    for (size_t k = 0; k < kFaults.size(); ++k) {
      if (t.results[k] != expected[k]) refuse(kFaults[k]);
    }
    if (!(std::abs(t.log2_a - std::log2(double{t.a})) <= kLog2Error)) refuse("has too coarse a logarithm");
    if (t.has_other_matrix_sums)
      throw WrongArithmetic("the matrix units of " + device.name() + " give other sums than the reference");
  }
}

}  // namespace twinproof::gpu

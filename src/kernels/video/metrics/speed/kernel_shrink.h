// Stages 1 to 3 on the GPU, the first of kernel.cpp's launches.
#pragma once

#include "kernels/gpu/dialect/dialect.h"
#include "kernels/video/metrics/speed/formulas.h"
#include "kernels/video/metrics/speed/sampling.h"

namespace twinproof::video::speed {

/// One small plane of floats after another.
struct Stack {
  float* data;
  Size size;

  TP_DEVICE float& at(int plane, int x, int y) const {
    return data[(plane * size.height + y) * size.width + x];
  }
};

/// An Axis in device memory.
struct AxisView {
  int step;
  int entries;
  const int32_t* indices;
  const float* weights;
};

class DeviceAxis {
 public:
  DeviceAxis(const Axis& axis, gpu::Device& device)
      : indices_(device.copy_of(axis.indices.data(), axis.indices.size() * sizeof(int32_t))),
        weights_(device.copy_of(axis.weights.data(), axis.weights.size() * sizeof(float))),
        view_{axis.step, axis.entries, static_cast<const int32_t*>(indices_.get()),
              static_cast<const float*>(weights_.get())} {}

  AxisView view() const { return view_; }

 private:
  gpu::Memory indices_;
  gpu::Memory weights_;
  AxisView view_;
};

/// A group makes a run of one shrunk row, 28 samples by default: each thread resizes and
/// filters one of the columns that they read.
template <class Sample, int kTaps>
struct Shrink {
  static constexpr int kThreads = 256;

  struct Shared {
    float vertical[kThreads];
  };

  std::array<Signal, kMostPlanes> signals;
  AxisView columns;
  AxisView rows;
  Filter filter;
  Resize method;
  Stack shrunk;

  TP_HOST_DEVICE int run() const { return (kThreads - filter.length) / columns.step + 1; }
  TP_HOST_DEVICE int runs() const { return numeric::ceil_div(shrunk.size.width, run()); }

  TP_DEVICE void operator()(gpu::Group& group, Shared& shared) const {
    const int t = group.thread();
    const int left = group.index() % runs() * run();
    const int y = group.index() / runs() % shrunk.size.height;
    const int plane = group.index() / runs() / shrunk.size.height;
    if (const int entry = left * columns.step + t; entry < columns.entries)
      shared.vertical[t] = filter_down(signals[plane], entry, y);
    group.barrier();
    if (t >= run() || left + t >= shrunk.size.width) return;
    float sum = 0;
    for (int k = 0; k < filter.length; ++k)
      sum = add_tap(sum, filter.taps[k], shared.vertical[t * columns.step + k]);
    shrunk.at(plane, left + t, y) = sum;
  }

  TP_DEVICE float filter_down(Signal signal, int entry, int y) const {
    Tap across[kTaps];
    TP_UNROLL
    for (int i = 0; i < kTaps; ++i)
      across[i] = {columns.indices[i * columns.entries + entry],
                   columns.weights[i * columns.entries + entry]};
    float sum = 0;
    for (int k = 0; k < filter.length; ++k) {
      Resampled sample{};
      for (int j = 0; j < kTaps; ++j) {
        const int at = j * rows.entries + y * rows.step + k;
        const auto* minuend = signal.minuend.row<Sample>(rows.indices[at]);
        const auto* subtrahend = signal.subtrahend.row<Sample>(rows.indices[at]);
        TP_UNROLL
        for (const Tap& tap : across) {
          const int32_t other = signal.subtrahend.data != nullptr ? subtrahend[tap.index] : signal.grey;
          sample.add(tap.weight, rows.weights[at], level(minuend[tap.index], other, signal.scale));
        }
      }
      sum = add_tap(sum, filter.taps[k], sample.value(method));
    }
    return sum;
  }
};

}  // namespace twinproof::video::speed

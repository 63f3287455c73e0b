#include "passes/place.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>
#include <mutex>

#include "base/parallel.h"
#include "numeric/ieee_arithmetic.h"

namespace twinproof::passes {
namespace {

template <class Pass>
struct HostSink {
  std::array<uint64_t, Pass::kSums> sums{};
  std::array<uint32_t, Pass::kPeaks> peaks{};
  std::array<uint32_t, Pass::kCounts ? Totals::kBins : 0> bins{};

  void add(int k, int64_t n) { sums[k] += static_cast<uint64_t>(n); }
  void raise(int k, double x) { peaks[k] = std::max(peaks[k], Totals::key_of(x)); }
  void count(double x) { ++bins[Totals::bin_of(x)]; }
  static void scatter(uint64_t* total, uint64_t n) {  // NOLINT(readability-non-const-parameter)
    std::atomic_ref(*total).fetch_add(n, std::memory_order_relaxed);
  }
  static std::array<uint32_t, 4> words(const std::byte* address) {
    std::array<uint32_t, 4> loaded;
    std::memcpy(loaded.data(), address, sizeof loaded);
    return loaded;
  }
};

class HostPlace final : public Place {
 public:
  void start(const Pass& pass) override {
    std::visit([&](const auto& one) { sweep(one); }, pass);
  }
  const Totals& finish() override { return totals_; }

  std::shared_ptr<void> allocate(size_t bytes) override {
    return std::make_shared_for_overwrite<double[]>(bytes / 8 + 1);
  }

  std::vector<std::byte> fetch(const TensorView& tensor) override {
    std::vector<std::byte> values(count_of(tensor.shape) * numeric::info_of(tensor.type).bytes);
    start(copying(tensor, {values.data(), tensor.type, tensor.shape}));
    return values;
  }

  void synchronize() override {}

 private:
  template <class One>
  void sweep(const One& pass) {
    constexpr int64_t kPiece = 1 << 16;
    const Range& range = pass.range;
    const int64_t pieces = range.count / range.parts / kPiece + 1;
    std::memset(&totals_, 0, filled_bytes(pass));
    std::mutex mutex;
    const auto work = [&](size_t job) {
      const numeric::IeeeArithmetic ieee;
      const auto part = static_cast<int>(static_cast<int64_t>(job) / pieces);
      const int64_t piece = static_cast<int64_t>(job) % pieces;
      const int64_t first = range.begin_of(part);
      const int64_t length = range.begin_of(part + 1) - first;
      const int64_t end = first + length * (piece + 1) / pieces;
      const One own = pass;  // The compiler then knows that no store changes it.
      HostSink<One> sink;
      for (int64_t i = first + length * piece / pieces; i < end; ++i) own(i, sink);
      const std::scoped_lock lock(mutex);
      for (size_t k = 0; k < sink.sums.size(); ++k) totals_.sums[part][k] += sink.sums[k];
      for (size_t k = 0; k < sink.peaks.size(); ++k)
        totals_.peaks[k] = std::max(totals_.peaks[k], sink.peaks[k]);
      for (size_t k = 0; k < sink.bins.size(); ++k) totals_.bins[k] += sink.bins[k];
    };
    const auto jobs = static_cast<size_t>(pieces * range.parts);
    if (range.count > 2 * kPiece) return base::in_parallel(jobs, work);
    for (size_t job = 0; job < jobs; ++job) work(job);
  }

  Totals totals_{};
};

}  // namespace

double Totals::typical_root(bool keeps_all) const {
  constexpr int kWidestGap = 16;  // A factor of 2^8 between the roots.
  uint64_t all = 0;
  for (const uint64_t count : bins) all += count;
  int top = kBins - 1;
  uint64_t below = all;
  for (int bin = kBins - 1, last = -1; bin >= 0; --bin) {
    if (bins[bin] == 0) continue;
    if (last < 0 || (!keeps_all && last - bin > kWidestGap && below >= 4 && 16 * below >= all)) top = bin;
    last = bin;
    below -= bins[bin];
  }
  long double sum = 0;
  uint64_t counted = 0;
  for (int bin = 0; bin <= top; ++bin) {
    if (bins[bin] > 0) sum += std::ldexp(1.44L, bin - 1023) * bins[bin];  // This is the mean of an octave.
    counted += bins[bin];
  }
  return counted == 0 ? 0 : static_cast<double>(std::sqrt(sum / counted));
}

std::unique_ptr<Place> host_place() { return std::make_unique<HostPlace>(); }

Vary copying(TensorView from, TensorView to, const Change& change) {
  for (size_t axis = 0; axis < to.strides.size(); ++axis) {
    if (to.strides[axis] != 0 || to.shape[axis] == 0) continue;
    from = slice_of(from, axis, 0, 1);
    to.shape[axis] = 1;
  }
  std::vector<int64_t> extents = to.shape;
  std::erase(extents, 1);
  Vary pass{{{count_of(to.shape)}}, Operand(from), Operand(to), change};
  pass.change.limit = std::min(change.limit, Grid::of(to.type).largest);
  pass.slab = pass.range.count;
  if (pass.range.count == 0 || extents.empty()) return pass;
  pass.columns = extents.back();
  if (extents.size() > 1) {
    pass.rows = extents[extents.size() - 2];
    pass.slab /= extents.front();
  }
  return pass;
}

Fill filling(const TensorView& to, uint64_t code) { return {{{count_of(to.shape)}}, Operand(to), code}; }

}  // namespace twinproof::passes

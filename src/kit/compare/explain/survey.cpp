#include "kit/compare/explain/survey.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/text.h"
#include "numeric/integer.h"

namespace twinproof::compare {
namespace {

constexpr int64_t kLongestSeries = 400;
constexpr int64_t kMostCells = 64;  // This limits each side of a heat map.
constexpr uint64_t kSamples = 1024;
/// The bins are 0, 1, 2, and each power of two up to 2^64.
constexpr size_t kUlpBins = 66;

/// Returns whether error `a` is worse than `b`: a pair that is not two numbers is the worst.
bool is_worse(double a, double b) { return b != kNotTwoNumbers && (a == kNotTwoNumbers || a > b); }

/// The worst error in each cell, where an element's cell follows from its index along one or two axes.
class Cells {
 public:
  struct Axis {
    int64_t extent = 1;
    int64_t inner = 1;  // This many elements lie between one index and the next.
    int64_t cell = 1;   // This many indices make one cell.

    int64_t cells() const { return numeric::ceil_div(extent, cell); }
    int64_t cell_of(int64_t element) const { return element / inner % extent / cell; }
    /// Returns how many elements from this one on stay in its cell.
    int64_t run_from(int64_t element) const {
      const int64_t index = element / inner % extent;
      return (std::min((index / cell + 1) * cell, extent) - index) * inner - element % inner;
    }
  };

  Cells(Axis rows, Axis columns) : rows_(rows), columns_(columns) {}

  void add(const Block& block) {
    errors_.resize(rows_.cells() * columns_.cells());
    for (int64_t i = 0, run = 0; i < block.length; i += run) {
      const int64_t element = block.first + i;
      run = std::min(columns_.run_from(element), block.length - i);
      // As an unsigned word, the negative kNotTwoNumbers lies above every error.
      uint64_t worst = 0;
      for (int64_t j = i; j < i + run; ++j) worst = std::max(worst, std::bit_cast<uint64_t>(block.error[j]));
      keep(rows_.cell_of(element) * columns_.cells() + columns_.cell_of(element),
           std::bit_cast<double>(worst));
    }
  }

  void add(const Cells& other) {
    errors_.resize(rows_.cells() * columns_.cells());
    for (size_t i = 0; i < other.errors_.size(); ++i) keep(i, other.errors_[i]);
  }

  const std::vector<double>& errors() const { return errors_; }

 private:
  void keep(size_t cell, double error) {
    if (is_worse(error, errors_[cell])) errors_[cell] = error;
  }

  Axis rows_;
  Axis columns_;
  std::vector<double> errors_;  // This is empty until something differs.
};

/// Returns the last two axes, except that a short last one is taken for channels, as in NHWC.
std::vector<size_t> picture_axes(const Tensor& tensor) {
  std::vector<size_t> axes = tensor.long_axes();
  if (axes.size() > 2 && tensor.shape[axes.back()] <= 4) axes.pop_back();
  return axes.size() < 2 ? std::vector<size_t>() : std::vector(axes.end() - 2, axes.end());
}

Cells::Axis picture_axis(const Shape& shape, size_t axis) {
  Cells::Axis result{shape[axis], 1, numeric::ceil_div(shape[axis], kMostCells)};
  for (size_t later = axis + 1; later < shape.size(); ++later) result.inner *= shape[later];
  return result;
}

struct Findings {
  Cells series;
  std::optional<Cells> picture;
  int64_t first = -1;
  int64_t worst = -1;
  double worst_error = 0;
  double largest_share = 0;  // A share of |expected|.
  double most_ulps = 0;
  std::array<uint64_t, kUlpBins> histogram{};

  void consider(int64_t index, double error) {
    if (first < 0) first = index;
    if (worst >= 0 && !is_worse(error, worst_error)) return;
    worst = index;
    worst_error = error;
  }

  /// Only elements whose outcome is at least `outcome` may be the first or the worst.
  void add(const Block& block, double outcome) {
    series.add(block);
    if (picture) picture->add(block);
    for (int i = 0; i < block.length; ++i) {
      if (block.outcome[i] == Block::kSame) continue;
      if (block.outcome[i] >= outcome) consider(block.first + i, block.error[i]);
      if (block.error[i] == kNotTwoNumbers) continue;
      if (const double size = block.size(i); block.error[i] > largest_share * size)
        largest_share = size == 0 ? INFINITY : block.error[i] / size;
      most_ulps = std::max(most_ulps, block.ulps[i]);
      // The bin is ⌈log2 ulps⌉ + 1, taken from the exponent of the next double below.
      ++histogram[block.ulps[i] == 0
                      ? 0
                      : std::min<uint64_t>(((std::bit_cast<uint64_t>(block.ulps[i]) - 1) >> 52) - 1021,
                                           kUlpBins - 1)];
    }
  }

  void add(const Findings& later) {
    series.add(later.series);
    if (picture && later.picture) picture->add(*later.picture);
    if (first < 0) first = later.first;
    if (later.worst >= 0) consider(later.worst, later.worst_error);
    largest_share = std::max(largest_share, later.largest_share);
    most_ulps = std::max(most_ulps, later.most_ulps);
    for (size_t k = 0; k < kUlpBins; ++k) histogram[k] += later.histogram[k];
  }
};

/// Returns the least number of three digits that is not below `bound`, if there is one.
std::optional<double> rounded_up(long double bound) {
  if (bound > 1e308) return std::nullopt;
  const std::string nearest = fmt::format("{:.2e}", static_cast<double>(bound));  // The form is d.dde±x.
  if (const auto value = base::parse_number<double>(nearest); value && *value >= bound) return value;
  const int digits = base::parse_number<int>(nearest.substr(0, 1) + nearest.substr(2, 2)).value_or(0);
  return base::parse_number<double>(fmt::format("{:.2f}{}", (digits + 1) / 100.0, nearest.substr(4)));
}

}  // namespace

Survey survey(const Pair& pair, const Totals& totals) {
  const Shape& shape = pair.expected().shape;
  const std::vector<size_t> axes = picture_axes(pair.expected());
  const int64_t stride = numeric::ceil_div(pair.count(), kLongestSeries);
  Findings all{Cells({}, {pair.count(), 1, stride})};
  if (!axes.empty()) all.picture.emplace(picture_axis(shape, axes[0]), picture_axis(shape, axes[1]));
  std::vector<Findings> of_part(pair.parts(), all);
  pair.for_blocks(true, [&](size_t part, const Block& block, const Totals& own) {
    if (own.differing > 0) of_part[part].add(block, totals.rejected > 0 ? Block::kRejected : Block::kWithin);
    return true;
  });
  for (const Findings& part : of_part) all.add(part);

  KeyDifference figures{.largest_error = all.worst_error == kNotTwoNumbers ? 0 : all.worst_error,
                        .errors = all.series.errors(),
                        .errors_stride = static_cast<uint64_t>(stride),
                        .not_two_numbers = totals.not_two_numbers,
                        .ulp_histogram = {all.histogram.begin(), all.histogram.end()},
                        .ulp_type = std::string(numeric::info_of(pair.grid()).name)};
  while (!figures.ulp_histogram.empty() && figures.ulp_histogram.back() == 0)
    figures.ulp_histogram.pop_back();
  if (all.picture) {
    const Cells::Axis columns = picture_axis(shape, axes[1]);
    figures.heat_map = {{axes.begin(), axes.end()},
                        {picture_axis(shape, axes[0]).cell, columns.cell},
                        columns.cells(),
                        all.picture->errors()};
  }
  if (totals.not_two_numbers == 0) {
    // The bound is just above the quotient, since the check multiplies, and rounds again.
    figures.tightest = {rounded_up(totals.largest_error), rounded_up(all.largest_share * (1 + 0x1p-50L)),
                        all.most_ulps < 0x1p53 ? std::optional(all.most_ulps) : std::nullopt,
                        rounded_up(relative_rms(totals.squared_errors, pair.count() - totals.special,
                                                totals.largest_expected))};
  }
  return {all.first, all.worst, std::move(figures)};
}

std::vector<Sample> sample_rejected(const Pair& pair, uint64_t rejected) {
  // A hash of the index picks the samples, since taking every n-th could make a period that is not there.
  const auto hash = [](uint64_t z) {
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 + 0x9E3779B97F4A7C15;
    return (z ^ z >> 27) * 0x94D049BB133111EB;
  };
  const uint64_t threshold = rejected <= kSamples ? UINT64_MAX : UINT64_MAX / rejected * kSamples;
  std::vector<std::vector<Sample>> of_part(pair.parts());
  pair.for_blocks(false, [&](size_t part, const Block& block, const Totals& totals) {
    for (int i = 0; totals.rejected > 0 && i < block.length; ++i) {
      if (hash(block.first + i) <= threshold && block.outcome[i] == Block::kRejected)
        of_part[part].push_back({block.first + i, block.expected[i], block.actual[i], block.error[i]});
    }
    return true;
  });
  std::vector<Sample> samples;
  for (const std::vector<Sample>& part : of_part) samples.insert(samples.end(), part.begin(), part.end());
  return samples;
}

}  // namespace twinproof::compare

// Each decoy is first looked for in a few blocks. Only a suspicion costs a full pass, which then decides.
#include "kit/compare/judge/decoys.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <set>

#include "base/text.h"
#include "numeric/integer.h"

namespace twinproof::compare {
namespace {

constexpr int64_t kScreenedBlocks = 16;
/// A value holds a decoy if it is this many times nearer to it than the expected value is.
constexpr double kNearer = 16;
/// An error that reaches this share of a decoy's error is no better than the decoy's.
constexpr double kNoCloser = 0.9;
/// Rounding leaves this much of numbers near 1 that cancel: 16 steps of fp32, and 1024 of fp64.
constexpr double kFp32Residue = 0x1p-19;
constexpr double kFp64Residue = 0x1p-42;
/// Values that share four digits count as equal when decoys are looked for.
constexpr double kFourDigits = 0x1p-14;
/// Values that spread by less than this share of their mean could drown in the noise of bf16.
constexpr double kLeastSpread = 0x1p-6;

/// Counts the values that tell a decoy from the expected result, and how many of them hold the decoy.
struct Votes {
  uint64_t witnesses = 0;
  uint64_t held = 0;

  void add(const Votes& other) { *this = {witnesses + other.witnesses, held + other.held}; }
  /// `gap` is the expected value's distance from the decoy, and `miss` the actual one's.
  void cast(double gap, double miss, double floor) {
    if (gap > floor) add({1, miss * kNearer <= gap ? 1U : 0U});
  }
};

/// These sums cover the values that count. Expected values are measured from a centre near their mean.
struct Moments {
  uint64_t count = 0;
  long double expected = 0;
  long double squared_expected = 0;
  long double squared_actual = 0;
  long double squared_errors = 0;

  void add(const Moments& other) {
    *this = {count + other.count, expected + other.expected, squared_expected + other.squared_expected,
             squared_actual + other.squared_actual, squared_errors + other.squared_errors};
  }
  void take(long double e, long double a) { add({1, e, e * e, a * a, (a - e) * (a - e)}); }
  long double scatter() const { return count == 0 ? 0 : squared_expected - expected * expected / count; }
};

bool are_numbers(const Block& block, int i) {
  return std::isfinite(block.expected[i]) && std::isfinite(block.actual[i]);
}

/// Returns the starts of some blocks, spread by the golden ratio so that no period of the data hides from
/// them.
std::set<int64_t> screened_blocks(int64_t count, int64_t also) {
  const auto blocks = numeric::ceil_div<int64_t>(count, kBlockLength);
  std::set<int64_t> firsts = {also};
  for (int64_t i = 0; i < std::min(blocks, kScreenedBlocks); ++i) {
    const double place = std::fmod(static_cast<double>(i) * 0.6180339887, 1) * static_cast<double>(blocks);
    firsts.insert((blocks <= kScreenedBlocks ? i : static_cast<int64_t>(place)) * kBlockLength);
  }
  return firsts;
}

/// Returns what `take` makes of all blocks, or of a few, with the one at `also`, if those raise no suspicion.
template <class Tally, class Take, class Suspect>
std::optional<Tally> tally_if(const Pair& pair, int64_t also, Take take, Suspect is_suspect) {
  Tally few;
  Block block;
  for (const int64_t first : screened_blocks(pair.count(), also)) {
    pair.judge(first, false, block);
    few.add(take(block));
  }
  if (!is_suspect(few)) return std::nullopt;
  std::vector<Tally> of_part(pair.parts());
  pair.for_blocks(false, [&](size_t part, const Block& own, const Totals& /*totals*/) {
    of_part[part].add(take(own));
    return true;
  });
  Tally all;
  for (const Tally& part : of_part) all.add(part);
  return all;
}

/// Returns the unit of the last digit of a number that was written with three to six digits, or else 0.
double last_decimal(double value) {
  for (int digits = 1; digits <= 6; ++digits) {
    const double written = base::parse_number<double>(fmt::format("{:.{}e}", value, digits - 1)).value_or(0);
    if (std::abs(written - value) <= std::abs(value) * FLT_EPSILON / 2)
      return digits < 3 ? 0 : std::pow(10, std::floor(std::log10(std::abs(written))) - digits + 1);
  }
  return 0;
}

class DecoySearch {
 public:
  DecoySearch(const Pair& pair, const Totals& totals) : pair_(pair), totals_(totals) {
    const Tolerance& tolerance = pair.tolerance();
    least_ = std::max(tolerance.noise, tolerance.absolute.value_or(0) >= DBL_EPSILON ? kFp64Residue : 0);
    const bool has_float = numeric::info_of(pair.grid()).is_float();
    for (const ElementType type : {pair.expected().type, pair.actual().type}) {
      const numeric::ElementInfo& info = numeric::info_of(type);
      const double least_normal = info.is_float() ? std::ldexp(1.0, 1 - info.bias) : has_float ? 1 : 0;
      least_ = std::max(least_, info.is_float() ? least_normal * info.epsilon() : least_normal);
      floor_ = std::max(floor_, least_normal);  // A device may flush what is below it.
      step_ = std::max(step_, info.is_float() ? 0.0 : 1.0);
      share_ = std::max(share_, info.epsilon());
    }
    look_at_some();
  }

  /// Returns whether the errors are too small for any value to hold a decoy, as in most right results.
  bool is_near() const { return is_near_; }

  std::optional<Likeness> zeros() const {
    const auto sums = tally_if<Moments>(
        pair_, totals_.worst, [&](const Block& block) { return moments(block, 0, least_); },
        [](const Moments& few) { return few.count > 0 && few.squared_errors * 16 >= few.squared_expected; });
    if (sums && sums->squared_errors >= kNoCloser * kNoCloser * sums->squared_expected) {
      // Rounding noise around a true 0 can show any one of these signs.
      const std::array signs = {sums->count >= 4,
                                sums->squared_expected > kFp32Residue * kFp32Residue * sums->count,
                                sums->squared_actual * kNearer * kNearer <= sums->squared_expected};
      if (std::ranges::count(signs, true) >= 2) return Likeness{"zeros", ""};
    }
    return by_vote("zeros", 2, pair_, totals_.worst, [&](const Block& block, int i, Votes& votes) {
      votes.cast(std::abs(block.expected[i]), std::abs(block.actual[i]),
                 std::max(floor_, kFourDigits * block.size(i)));
    });
  }

  /// Each side is measured from its own median, so that a slightly biased result still shows that it varies.
  std::optional<Likeness> constant() const {
    const double rounding = last_decimal(actual_median_) / 2;
    auto flat = by_vote("a constant", 2, pair_, totals_.worst, [&](const Block& block, int i, Votes& votes) {
      if (rounding > 0 && std::abs(block.expected[i] - actual_median_) <= rounding) return;
      votes.cast(std::abs(block.expected[i] - expected_median_), std::abs(block.actual[i] - actual_median_),
                 floor_at(block, i));
    });
    if (flat) return flat;
    const double least = std::max(
        {floor_, 2 * step_, kFp32Residue, std::max(kLeastSpread, 2 * share_) * std::abs(expected_median_)});
    const auto varies = [&](const Moments& sums) {
      return sums.scatter() > 1.0L * least * least * sums.count;
    };
    const auto sums = tally_if<Moments>(
        pair_, totals_.worst, [&](const Block& block) { return moments(block, expected_median_, -1); },
        [&](const Moments& few) { return varies(few) && few.squared_errors * 16 >= few.scatter(); });
    // Around a median of 0, as in a sparse result, noise in the empty places would outweigh right values.
    if (sums && sums->count >= 8 && varies(*sums) && std::abs(expected_median_) > floor_ &&
        sums->squared_errors >= kNoCloser * kNoCloser * sums->scatter())
      return Likeness{"a constant", ""};
    return std::nullopt;
  }

  /// In smooth data, right values with noise are no closer than their neighbours, so only votes count here.
  std::optional<Likeness> moved() const {
    const Tensor& expected = pair_.expected();
    const std::vector<size_t> axes = pair_.value_axes();
    for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
      const int64_t overlap = expected.shape[*axis] - 1;
      const std::string along = axes.size() > 1 ? fmt::format(" along axis {}", *axis) : "";
      const auto holds = [&](const std::string& name, int64_t first, const Tensor& decoy) {
        return copy_of(name + along, expected.slice(*axis, first, overlap),
                       pair_.actual().slice(*axis, first, overlap), decoy);
      };
      for (const int64_t late : {1, 0}) {
        if (auto found = holds("a shift by one", late, expected.slice(*axis, 1 - late, overlap)))
          return found;
      }
      if (axes.size() == 1) break;
      Tensor stale = expected.slice(*axis, 0, overlap);
      stale.strides[*axis] = 0;
      if (auto found = holds("a stale copy of the first values", 1, stale)) return found;
    }
    return std::nullopt;
  }

 private:
  /// Finds the medians, and raises the floor to the noise of the largest values and to the result's rounding.
  void look_at_some() {
    std::vector<std::pair<double, double>> values;  // The actual value comes first.
    std::vector<double> expected;
    // A large value that is the same on both sides may be a mask, which says nothing of the others' noise.
    double scale = std::min(totals_.largest_expected, 1.0);
    Block block;
    for (const int64_t first : screened_blocks(pair_.count(), totals_.worst)) {
      pair_.judge(first, false, block);
      for (int i = 0; i < block.length; ++i) {
        if (!are_numbers(block, i)) continue;
        if (block.error[i] > 0) scale = std::max(scale, std::abs(block.expected[i]));
        values.emplace_back(block.actual[i], block.expected[i]);
        expected.push_back(block.expected[i]);
      }
    }
    floor_ = std::max({floor_, least_, step_ > 0 ? 0 : kFp32Residue * scale});
    is_near_ = std::ranges::all_of(values, [&](const auto& value) {
      return 4 * std::abs(value.first - value.second) <=
             std::max(floor_, kFourDigits * std::abs(value.second));
    });
    if (is_near_) return;
    const auto middle = std::ssize(values) / 2;
    std::ranges::nth_element(values, values.begin() + middle);
    std::ranges::nth_element(expected, expected.begin() + middle);
    actual_median_ = values.at(middle).first;
    expected_median_ = expected.at(middle);
    share_ = std::max(share_, narrow_epsilon(values));
    floor_ = std::max(floor_, rounding_step(values));
  }

  /// Returns the epsilon of fp16 or bf16 if the actual values were rounded to it and then widened, or else 0.
  double narrow_epsilon(const std::vector<std::pair<double, double>>& values) const {
    uint64_t digits = 0;
    bool was_rounded = false;
    for (const auto& [actual, expected] : values) {
      digits |= std::bit_cast<uint64_t>(actual);
      was_rounded = was_rounded || (actual != actual_median_ && actual != expected);
    }
    const int fraction_bits = 52 - std::countr_zero(digits);
    return !was_rounded || fraction_bits > 10 ? 0 : fraction_bits > 7 ? 0x1p-10 : 0x1p-7;
  }

  /// Returns the step that printf or a quantiser rounded the actual values to, or 0 if they show none.
  double rounding_step(std::vector<std::pair<double, double>>& values) const {
    // Only a result that is largely constant needs to be excused by rounding.
    const auto flat = std::ranges::count(values, actual_median_, &std::pair<double, double>::first);
    if (flat * 4 < std::ssize(values)) return 0;
    std::ranges::sort(values);
    double step = INFINITY;
    double largest_elsewhere = 0;
    for (size_t i = 0; i < values.size(); ++i) {
      const auto [actual, expected] = values[i];
      if (i > 0 && actual > values[i - 1].first) step = std::min(step, actual - values[i - 1].first);
      if (actual != actual_median_)
        largest_elsewhere = std::max(largest_elsewhere, std::abs(actual - expected));
    }
    return totals_.largest_error <= 0.75 * step && largest_elsewhere > step / 8 ? step : 0;
  }

  double floor_at(const Block& block, int i) const {
    return std::max({floor_, step_, share_ * block.size(i)});
  }

  static Moments moments(const Block& block, long double centre, double least) {
    Moments sums;
    for (int i = 0; i < block.length; ++i) {
      if (are_numbers(block, i) && std::abs(block.expected[i]) > least)
        sums.take(block.expected[i] - centre, block.actual[i] - centre);
    }
    return sums;
  }

  std::optional<Likeness> copy_of(const std::string& name, const Tensor& expected, const Tensor& actual,
                                  const Tensor& decoy) const {
    const Pair own(expected, actual, {}, pair_.grid());
    const Pair decoys(decoy, decoy, {}, pair_.grid());
    return by_blocks(name, 3, own, 0, [&](const Block& block) {
      Block other;
      decoys.judge(block.first, false, other);
      Votes votes;
      for (int i = 0; i < block.length; ++i) {
        if (!are_numbers(block, i) || !are_numbers(other, i)) continue;
        votes.cast(std::abs(block.expected[i] - other.expected[i]),
                   std::abs(block.actual[i] - other.expected[i]), floor_at(block, i));
      }
      return votes;
    });
  }

  template <class Vote>
  std::optional<Likeness> by_vote(const std::string& name, uint64_t fewest, const Pair& pair, int64_t also,
                                  Vote vote) const {
    return by_blocks(name, fewest, pair, also, [&](const Block& block) {
      Votes votes;
      for (int i = 0; i < block.length; ++i) {
        if (are_numbers(block, i)) vote(block, i, votes);
      }
      return votes;
    });
  }

  template <class Take>
  std::optional<Likeness> by_blocks(const std::string& name, uint64_t fewest, const Pair& pair, int64_t also,
                                    Take take) const {
    const auto votes = tally_if<Votes>(
        pair, also, take, [](const Votes& few) { return few.held > 0 && few.held * 16 >= few.witnesses; });
    if (!votes) return std::nullopt;
    const auto [witnesses, held] = *votes;
    // A residue takes few values, so that two of them often agree by chance.
    const bool is_most = totals_.largest_expected <= kFp32Residue
                             ? held >= 16 && held * 8 >= witnesses * 7
                             : held >= fewest && held * 2 >= witnesses + (held < 8 ? 1 : 0);
    if (!is_most) return std::nullopt;
    return Likeness{name, fmt::format("in {} of the {} values that tell them apart", held, witnesses)};
  }

  const Pair& pair_;
  const Totals& totals_;
  /// An expected value up to this may rightly become 0.
  double least_ = 0;
  /// A value has no vote if it is within any of these of a decoy: two distances, and a share of its size.
  double floor_ = 0;
  double step_ = 0;
  double share_ = kFourDigits;
  bool is_near_ = false;
  double expected_median_ = 0;
  double actual_median_ = 0;
};

}  // namespace

std::optional<Likeness> find_decoy(const Pair& pair, const Totals& totals, bool has_order) {
  if (totals.largest_error == 0) return std::nullopt;
  const DecoySearch search(pair, totals);
  std::optional<Likeness> found = search.zeros();
  if (found || !has_order || search.is_near()) return found;
  found = search.constant();
  return found ? found : search.moved();
}

}  // namespace twinproof::compare

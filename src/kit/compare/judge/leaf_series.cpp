#include "kit/compare/judge/leaf_series.h"

#include <bit>
#include <cmath>

#include "base/text.h"

namespace twinproof::compare {
namespace {

ElementType own_type(const Json& value) {
  return value.is_number_unsigned()  ? ElementType::kUint64
         : value.is_number_integer() ? ElementType::kInt64
                                     : ElementType::kFp64;
}

bool is_wide(const Json& value) {
  return value.is_number_integer() && std::abs(value.get<double>()) >= 0x1p53;
}

}  // namespace

int LeafSeries::kind_of(const Json& expected, const Json& actual) {
  if (!expected.is_number() || !actual.is_number() || (!is_wide(expected) && !is_wide(actual))) return 0;
  return static_cast<int>(own_type(expected)) << 8 | static_cast<int>(own_type(actual));
}

void LeafSeries::add(const Json& expected, const Json& actual, const Shape& lengths,
                     const std::function<std::string()>& where) {
  if (sides_[0].words.empty()) shape_ = lengths;
  is_ragged_ = is_ragged_ || lengths != shape_;
  const bool keeps_types = kind_of(expected, actual) != 0;
  are_small_integers_ =
      are_small_integers_ && !keeps_types && expected.is_number_integer() && actual.is_number_integer();

  std::array values = {as_double(expected), as_double(actual)};
  // Null, NaN and texts all become NaN, which would match; an infinity keeps an unequal pair apart.
  if (std::isnan(values[0]) && std::isnan(values[1]) && expected != actual) values[1] = INFINITY;
  for (size_t side = 0; side < 2; ++side) {
    const Json& value = side == 0 ? expected : actual;
    if (keeps_types) sides_[side].type = own_type(value);
    sides_[side].words.push_back(keeps_types && value.is_number_integer()
                                     ? value.get<uint64_t>()
                                     : std::bit_cast<uint64_t>(values[side]));
  }
  if (keeps_types || sides_[0].words.back() != sides_[1].words.back())
    differing_.emplace_hint(differing_.end(), std::ssize(sides_[0].words) - 1,
                            Differing{where(), &expected, &actual});
}

void LeafSeries::fill(Judge::Series& series) {
  const int64_t count = std::ssize(sides_[0].words);
  long double full = 1;
  for (const int64_t length : shape_) full *= length;
  if (is_ragged_ || full != count || shape_.size() > kMostAxes) shape_ = {count};
  for (Side& side : sides_) {
    if (!are_small_integers_) break;  // Between two integers, an ULP is 1.
    side.type = ElementType::kInt64;
    for (uint64_t& word : side.words) word = static_cast<int64_t>(std::bit_cast<double>(word));
  }
  series.expected = Tensor::of({sides_[0].words.data(), sides_[0].type, shape_});
  series.actual = Tensor::of({sides_[1].words.data(), sides_[1].type, shape_});
  series.describe = [this](int64_t index) {
    const auto& [where, expected, actual] = differing_.at(index);
    return Mismatch{base::one_line(where), show(*expected), show(*actual)};
  };
}

}  // namespace twinproof::compare

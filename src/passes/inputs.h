// The passes that make a probe's arguments, describe a tensor, and find what a call has changed.
#pragma once

#include "passes/totals.h"

namespace twinproof::passes {

/// How a probe changes the values of one float tensor. Values that are not finite stay as they are.
struct Change {
  enum class Kind : uint8_t {
    kNone,
    kAffine,    // Each value is multiplied by `amount`, and `offset` is added.
    kJitter,    // A `share` of the values move by about `amount` of their size, and zeros to about `offset`.
    kRenew,     // Each value has `offset` added, is multiplied by `amount`, and shrinks by up to a half.
                // Only a `share` of the values keep their sign.
    kZeroRows,  // A quarter of the rows, and of the slabs, become zero.
    kTies,      // Each value is rounded away from zero to a multiple of `amount`.
    kSpikes,   // One value in each row becomes `amount`: by turns from `slice.first`, the last, first or any.
    kEdges,    // The last slab, row and column are multiplied by `amount`.
    kSlice,    // The values in `slice` become about `amount`.
    kThin,     // Only a `share` of the values stay, and the others become zero.
    kShorten,  // Each value keeps `bits` bits of fraction; `amount` is 0.5 to round, and 0 to truncate.
  };
  struct Slice {
    int64_t inner = 1;  // So many elements lie between two indices of the axis.
    int64_t extent = 1;
    int64_t first = 0;
    int64_t length = 0;
  };

  Kind kind = Kind::kNone;
  double amount = 1;
  double offset = 0;
  double share = 1;
  int bits = 0;
  Slice slice = {};
  /// No changed value goes beyond this size.
  double limit = DBL_MAX;
  uint64_t seed = 0;
};

/// Copies a tensor into another of the same shape, and of any type and layout.
struct Vary : Sweep {
  Operand from;
  Operand to;
  Change change = {};
  /// The extents of the last two axes, and the elements under one index of the first.
  int64_t columns = 1;
  int64_t rows = 1;
  int64_t slab = 1;

  template <class Sink>
  TP_HOST_DEVICE void operator()(int64_t i, Sink& /*sink*/) const {
    const uint64_t code = from.bits(i);
    if (change.kind == Change::Kind::kNone && from.type() == to.type()) return to.set_bits(i, code);
    double x = from.decode(code);
    if (change.kind != Change::Kind::kNone && is_finite(x))
      x = larger(-change.limit, smaller(changed(x, i), change.limit));
    to.set_bits(i, to.codec().encode(x));
  }

 private:
  /// Returns a number from 0 to 1.
  TP_HOST_DEVICE double random(int64_t i, uint64_t use) const {
    return static_cast<double>(scrambled(change.seed + 4 * static_cast<uint64_t>(i) + use) >> 11) * 0x1p-53;
  }

  TP_HOST_DEVICE double changed(double x, int64_t i) const {
    using Kind = Change::Kind;
    const auto& [kind, amount, offset, share, bits, slice, limit, seed] = change;
    switch (kind) {
      case Kind::kAffine:
        return x * amount + offset;
      case Kind::kJitter: {
        if (share < 1 && random(i, 1) >= share) return x;
        const double even = 2 * random(i, 0) - 1;
        const double move = even + (even < 0 ? -0.5 : 0.5);  // No value stays almost where it is.
        return x == 0 ? offset * (1 + (amount < 0 ? -0.5 : 0.5) * move) : x * (1 + amount * move);
      }
      case Kind::kRenew:
        return (x + offset) * (share < 1 && x != 0 && random(i, 1) >= share ? -amount : amount) *
               (1 - random(i, 0) / 2);
      case Kind::kZeroRows:
        if (columns == range.count) return 4 * i / columns == 1 ? 0 : x;
        return i / columns % 4 == 1 || i / slab % 4 == 1 ? 0 : x;
      case Kind::kTies:
        return x == 0 ? x : (x < 0 ? -amount : amount) * __builtin_rint(size_of(x) / amount + 0.5);
      case Kind::kSpikes: {
        const int64_t row = i / columns;
        const int64_t turn = row + slice.first;
        const auto anywhere = static_cast<int64_t>(random(row, 0) * static_cast<double>(columns));
        return i - row * columns == (turn % 2 == 0 ? columns - 1 : turn % 4 == 1 ? 0 : anywhere) ? amount : x;
      }
      case Kind::kEdges: {
        const bool is_last = (columns > 1 && i % columns == columns - 1) ||
                             (rows > 1 && i / columns % rows == rows - 1) ||
                             (slab < range.count && i >= range.count - slab);
        return is_last ? x * amount : x;
      }
      case Kind::kSlice: {
        const int64_t index = i / slice.inner % slice.extent - slice.first;
        return index >= 0 && index < slice.length ? amount * (1 - random(i, 0) / 2) : x;
      }
      case Kind::kThin:
        return random(i, 0) < share ? x : 0;
      case Kind::kShorten: {
        const uint64_t step = uint64_t{1} << (52 - bits);
        const auto code = numeric::from_bits<uint64_t>(x);
        const uint64_t carry = amount > 0 ? step / 2 - 1 + ((code & step) != 0 ? 1 : 0) : 0;
        return numeric::from_bits<double>((code + carry) & ~(step - 1));
      }
      default:
        return x;
    }
  }
};

/// Gives every element the same bits.
struct Fill : Sweep {
  Operand to;
  uint64_t code = 0;

  template <class Sink>
  TP_HOST_DEVICE void operator()(int64_t i, Sink& /*sink*/) const {
    to.set_bits(i, code);
  }
};

/// Describes a tensor. Its histogram is of the squares of the values, and its peak is the largest size.
struct Census : Sweep {
  enum Sum : uint8_t { kNegative, kNans, kRepeats, kHash, kSums };
  static constexpr int kPeaks = 1;
  static constexpr bool kCounts = true;

  Operand tensor;

  template <class Sink>
  TP_HOST_DEVICE void operator()(int64_t i, Sink& sink) const {
    const uint64_t code = tensor.bits(i);
    const double x = tensor.decode(code);
    sink.add(kNegative, x < 0 ? 1 : 0);
    sink.add(kNans, is_nan(x) ? 1 : 0);
    sink.add(kRepeats, i > 0 && x != 0 && size_of(tensor.at(i - 1)) == size_of(x) ? 1 : 0);
    sink.add(kHash, static_cast<int64_t>(scrambled(scrambled(i) ^ code)));
    if (!is_finite(x) || x == 0) return;
    sink.raise(0, size_of(x));
    sink.count(larger(smaller(x * x, DBL_MAX), DBL_MIN));
  }
};

/// Counts the elements in which `actual` is not `expected`, to within `absolute` plus
/// `relative` of its size. With neither, the bits must agree.
struct Match : Sweep {
  enum Sum : uint8_t { kDiffering, kSums };

  Operand expected;
  Operand actual;
  double absolute = 0;
  double relative = 0;

  template <class Sink>
  TP_HOST_DEVICE void operator()(int64_t i, Sink& sink) const {
    if (absolute == 0 && relative == 0)
      return sink.add(kDiffering, expected.bits(i) != actual.bits(i) ? 1 : 0);
    const double e = expected.at(i);
    const double a = actual.at(i);
    const bool agrees = is_finite(e) ? size_of(a - e) <= absolute + relative * size_of(e) : !is_finite(a);
    sink.add(kDiffering, agrees ? 0 : 1);
  }
};

/// Measures how far two results are apart. Its histogram is of the squared differences, its peak is the
/// largest one, and it counts the elements that are not finite on one side only, or not in the same way.
struct Gap : Sweep {
  enum Sum : uint8_t { kUnlike, kSums };
  static constexpr int kPeaks = 1;
  static constexpr bool kCounts = true;

  Operand one;
  Operand other;

  template <class Sink>
  TP_HOST_DEVICE void operator()(int64_t i, Sink& sink) const {
    const double a = one.at(i);
    const double b = other.at(i);
    if (a == b || (is_nan(a) && is_nan(b))) return;
    const double gap = size_of(a - b);
    if (!is_finite(gap)) return sink.add(kUnlike, 1);
    sink.raise(0, gap);
    sink.count(larger(smaller(gap * gap, DBL_MAX), DBL_MIN));
  }
};

}  // namespace twinproof::passes

// The passes that compare two tensors under a tolerance without moving them. They only count; a pair that
// they cannot accept goes to the host's judge, which says why. PackedScreen is bound by memory.
#pragma once

#include "passes/rounding.h"

namespace twinproof::passes {

struct ScreenSweep : Sweep {
  enum Sum : uint8_t {
    kDiffering,
    kDoubts,   // These may be beyond the tolerance.
    kSpecial,  // These are NaN or an infinity on both sides.
    kGross,    // These err by more than an eighth of their size.
    kSquares,  // This has the squares of error · per_error, rounded up, in units of kUnit.
    kSums
  };
  enum Peak : uint8_t { kLargestError, kLargestExpected, kPeaks };
  static constexpr double kUnit = 0x1p-16;

  Operand expected;
  Operand actual;
  bool is_exact = true;
  /// A bound that is not set is as large as can be. Steps are counted only between values of one type.
  double absolute = DBL_MAX;
  double relative = 0;
  uint64_t ulps = UINT64_MAX;
  double per_error = 0;

 protected:
  TP_HOST_DEVICE bool are_few_steps_apart(uint64_t e, uint64_t a) const {
    const uint64_t sign = uint64_t{1} << (8 * expected.codec().bytes() - 1);
    const uint64_t low = (e & (sign - 1)) < (a & (sign - 1)) ? e & (sign - 1) : a & (sign - 1);
    const uint64_t high = (e & (sign - 1)) + (a & (sign - 1)) - low;
    return (((e ^ a) & sign) == 0 ? high - low : high + low) <= ulps;
  }

  template <class Sink>
  TP_HOST_DEVICE void look_at(int64_t i, Sink& sink) const {
    const double e = expected.at(i);
    const double a = actual.at(i);
    if (is_finite(e)) sink.raise(kLargestExpected, size_of(e));
    if (!is_finite(e) || !is_finite(a)) {
      const bool agree = e == a || (is_nan(e) && is_nan(a));
      sink.add(kSpecial, agree ? 1 : 0);
      return sink.add(kDoubts, agree ? 0 : 1);
    }
    const bool is_float = expected.type() < ElementType::kInt8;
    const bool is_alike = expected.type() == actual.type();
    if (is_alike ? expected.bits(i) == actual.bits(i)
                 : numeric::from_bits<uint64_t>(e) == numeric::from_bits<uint64_t>(a) && size_of(e) < 0x1p53)
      return;
    const double error = size_of(a - e);
    const bool is_within =
        !is_exact && is_float && (is_alike || actual.type() < ElementType::kInt8) &&
        error <= smaller(absolute + relative * size_of(e), DBL_MAX) &&
        (ulps == UINT64_MAX || (is_alike && are_few_steps_apart(expected.bits(i), actual.bits(i))));
    const double scaled = smaller(error * per_error, 0x1p8);
    sink.add(kDiffering, 1);
    sink.add(kDoubts, is_within && scaled < 0x1p8 ? 0 : 1);
    sink.add(kGross, 8 * error > size_of(e) ? 1 : 0);
    sink.add(kSquares, static_cast<int64_t>(scaled * scaled / kUnit) + 1);
    sink.raise(kLargestError, error);
  }
};

/// Takes any two tensors, an element at a time.
struct Screen : ScreenSweep {
  template <class Sink>
  TP_HOST_DEVICE void operator()(int64_t i, Sink& sink) const {
    look_at(i, sink);
  }
};

/// Takes two packed and aligned tensors of fp32, fp16 or bf16, 16 bytes at a time, in float arithmetic. Where
/// that leaves any doubt, it looks at those elements as Screen does. Its range counts the pieces of 16 bytes.
template <ElementType kType>
struct PackedScreen : ScreenSweep {
  static constexpr int kBits = kType == ElementType::kFp32 ? 32 : 16;
  static constexpr int kPerPiece = 128 / kBits;

  int64_t elements = 0;
  /// These lie a little inside the bounds, by more than float arithmetic can err.
  float sure_absolute = 0;
  float sure_relative = 0;

  template <class Sink>
  TP_HOST_DEVICE void operator()(int64_t piece, Sink& sink) const {
    const int64_t first = piece * kPerPiece;
    if (first + kPerPiece <= elements &&
        settles(sink.words(expected.data() + 16 * piece), sink.words(actual.data() + 16 * piece), sink))
      return;
    TP_ROLLED
    for (int64_t i = first; i < first + kPerPiece && i < elements; ++i) look_at(i, sink);
  }

 private:
  /// A half that is not finite becomes a number beyond kLargest.
  static constexpr float kLargest = kType == ElementType::kFp16 ? 65504 : FLT_MAX;

  TP_HOST_DEVICE static uint32_t at_top(uint32_t word, int half) {
    return kBits == 32 ? word : half == 0 ? word << 16 : word & 0xFFFF0000;
  }

  TP_HOST_DEVICE static float value_of(uint32_t top) {
    if (kType != ElementType::kFp16) return numeric::from_bits<float>(top);
    return numeric::from_bits<float>(static_cast<uint32_t>(static_cast<int32_t>(top) >> 3) & 0x8FFFE000) *
           0x1p112F;
  }

  template <class Words, class Sink>
  TP_HOST_DEVICE bool settles(const Words& of_expected, const Words& of_actual, Sink& sink) const {
    float largest_error = 0;
    float largest = 0;
    int differing = 0;
    int gross = 0;
    bool is_sure = true;
    for (int k = 0; k < kPerPiece; ++k) {
      const uint32_t e_bits = at_top(of_expected[k * kBits / 32], k % 2);
      const uint32_t a_bits = at_top(of_actual[k * kBits / 32], k % 2);
      const float e = value_of(e_bits);
      const float a = value_of(a_bits);
      const float size = __builtin_fabsf(e);
      const float error = __builtin_fabsf(a - e);
      is_sure &= error <= __builtin_fmaxf(sure_absolute + sure_relative * size, 0);  // NaN fails this.
      if (kType == ElementType::kFp16) is_sure &= __builtin_fabsf(a) <= kLargest;
      differing += e_bits != a_bits ? 1 : 0;
      gross += 8 * error > size ? 1 : 0;
      largest = __builtin_fmaxf(largest, size);
      largest_error = __builtin_fmaxf(largest_error, error);
    }
    if (!is_sure || largest > kLargest || largest_error > FLT_MAX) return false;
    if (differing > 0 &&
        (is_exact || per_error > 0 || (ulps != UINT64_MAX && !are_near(of_expected, of_actual))))
      return false;
    sink.add(kDiffering, differing);
    sink.add(kGross, gross);
    sink.raise(kLargestError, largest_error);
    sink.raise(kLargestExpected, largest);
    return true;
  }

  template <class Words>
  TP_HOST_DEVICE bool are_near(const Words& of_expected, const Words& of_actual) const {
    bool is_near = true;
    for (int k = 0; k < kPerPiece; ++k) {
      const uint32_t e = at_top(of_expected[k * kBits / 32], k % 2);
      const uint32_t a = at_top(of_actual[k * kBits / 32], k % 2);
      is_near &= (e ^ a) >> 31 == 0 && (e > a ? e - a : a - e) >> (32 - kBits) <= ulps;
    }
    return is_near;
  }
};

}  // namespace twinproof::passes

// For GoogleTest. Link GTest::gmock beside twinproof::twinproof.
#pragma once

#include <gmock/gmock.h>

#include <ostream>

#include "twinproof/compare.h"
#include "twinproof/device.h"

/// Skips the current test, with the reason, if the device is absent.
#define TWINPROOF_SKIP_WITHOUT(device)                                                                    \
  do {                                                                                                    \
    if (const auto twinproof_reason = ::twinproof::why_absent(device)) GTEST_SKIP() << *twinproof_reason; \
  } while (false)

namespace twinproof {

// GoogleTest fixes the names below.
// NOLINTBEGIN(readability-identifier-naming)

inline void PrintTo(const TensorView& view, std::ostream* out) {
  *out << "a tensor of shape [";
  for (size_t axis = 0; axis < view.shape.size(); ++axis) *out << (axis > 0 ? ", " : "") << view.shape[axis];
  *out << "]";
}

/// EXPECT_THAT(actual, AgreesWith(expected, {.absolute = 1e-5})), for ranges and TensorViews. A failure
/// prints the whole diagnosis.
class AgreesWith {
 public:
  using is_gtest_matcher = void;

  explicit AgreesWith(TensorView expected, const Tolerance& tolerance = {}, Audit audit = Audit::kOff)
      : expected_(std::move(expected)), tolerance_(tolerance), audit_(audit) {}

  bool MatchAndExplain(const TensorView& actual, std::ostream* out) const {
    const Report report = compare_tensors(expected_, actual, tolerance_, audit_);
    if (out != nullptr) *out << "\n" << report.text();
    return report.passed();
  }

  void DescribeTo(std::ostream* out) const { PrintTo(expected_, &(*out << "agrees with ")); }
  void DescribeNegationTo(std::ostream* out) const { PrintTo(expected_, &(*out << "differs from ")); }

 private:
  TensorView expected_;
  Tolerance tolerance_;
  Audit audit_;
};

/// EXPECT_THAT(actual, IsWithinRounding(expected, truth)) needs no tolerance; see compare_with_truth.
class IsWithinRounding {
 public:
  using is_gtest_matcher = void;

  IsWithinRounding(TensorView expected, TensorView truth, const Rounding& rounding = {})
      : expected_(std::move(expected)), truth_(std::move(truth)), rounding_(rounding) {}

  bool MatchAndExplain(const TensorView& actual, std::ostream* out) const {
    const Report report = compare_with_truth(expected_, actual, truth_, rounding_);
    if (out != nullptr) *out << "\n" << report.text();
    return report.passed();
  }

  void DescribeTo(std::ostream* out) const { PrintTo(truth_, &(*out << "is within rounding of ")); }
  void DescribeNegationTo(std::ostream* out) const { PrintTo(truth_, &(*out << "is beyond rounding of ")); }

 private:
  TensorView expected_;
  TensorView truth_;
  Rounding rounding_;
};

// NOLINTEND(readability-identifier-naming)

}  // namespace twinproof

#pragma once

#include <string>
#include <string_view>

#include "twinproof/tolerance.h"

namespace twinproof::compare {

inline bool is_exact(const Tolerance& t) { return !t.absolute && !t.relative && !t.ulps && !t.rms; }

/// Applies the growth. Throws for a bound that is negative or not finite, or for growth without a bound.
Tolerance effective(const Tolerance& tolerance);

/// Returns a text such as "exact", "abs 5e-05" or "abs 0.00334 (abs 0.0005 × √(10802176/241408))".
std::string describe(const Tolerance& tolerance);

/// Builds a tolerance one word at a time, as flags, a ledger and --key give it.
class ToleranceWords {
 public:
  /// `word` is abs, rel, ulp, places, rms, terms, at_terms or noise; atol and rtol mean abs and rel. Throws
  /// for another word or a bad value.
  void set(std::string_view word, std::string_view value);
  /// Throws for words that do not go together.
  Tolerance tolerance() const;

  /// Parses "exact", or a text such as "abs:1e-3,rel:1e-2".
  static Tolerance parse(std::string_view text);

 private:
  Tolerance given_;
  std::optional<int> places_;
  bool has_terms_ = false;
};

}  // namespace twinproof::compare

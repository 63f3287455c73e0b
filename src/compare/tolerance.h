#pragma once

#include <string>
#include <string_view>

#include "twinproof/tolerance.h"

namespace twinproof::compare {

inline bool is_exact(const Tolerance& t) { return !t.absolute && !t.relative && !t.ulps && !t.rms; }

/// With its growth applied. Throws for a bound that is negative or not finite, or growth without a bound.
Tolerance effective(const Tolerance& tolerance);

/// Such as "exact", "abs 5e-05" or "abs 0.00334 (abs 0.0005 × √(10802176/241408))".
std::string describe(const Tolerance& tolerance);

/// A tolerance as flags, a ledger and --key give it, one word at a time.
class ToleranceWords {
 public:
  /// abs, rel, ulp, places, rms, terms, at_terms or noise; atol and rtol are abs and rel. Throws for another
  /// word or a bad value.
  void set(std::string_view word, std::string_view value);
  /// Throws for words that do not go together.
  Tolerance tolerance() const;

  /// "exact", or such as "abs:1e-3,rel:1e-2".
  static Tolerance parse(std::string_view text);

 private:
  Tolerance given_;
  std::optional<int> places_;
  bool has_terms_ = false;
};

}  // namespace twinproof::compare

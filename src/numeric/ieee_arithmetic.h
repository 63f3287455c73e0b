#pragma once

#include <cfenv>

namespace twinproof::numeric {

/// Gives this thread the default rounding, with subnormals and without traps, until destroyed. A program that
/// calls the library may have other settings (-ffast-math flushes to zero), which would change scores and
/// verdicts.
class IeeeArithmetic {
 public:
  IeeeArithmetic() {
    std::fegetenv(&callers_);
    std::fesetenv(FE_DFL_ENV);
  }
  IeeeArithmetic(const IeeeArithmetic&) = delete;
  IeeeArithmetic& operator=(const IeeeArithmetic&) = delete;
  ~IeeeArithmetic() { std::fesetenv(&callers_); }

 private:
  std::fenv_t callers_{};
};

}  // namespace twinproof::numeric

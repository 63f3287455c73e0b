// Elementary functions that give the same bits on every machine. The C library's do not: glibc picks
// its exp and pow by CPU. These use only IEEE addition, multiplication and division, and are within
// 0.51 units in the last place for normal results, so exact cases such as log10(1000) are exact.
#pragma once

namespace twinproof::numeric {

double exp(double x);
double log2(double x);
double log10(double x);

/// x^y for x ≥ 0; NaN for a negative x.
double pow(double x, double y);

}  // namespace twinproof::numeric

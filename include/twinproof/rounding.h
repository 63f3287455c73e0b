// What is known of a kernel's arithmetic, for the verdict that needs no tolerance (docs/rounding.md).
#pragma once

#include <cstdint>
#include <optional>

namespace twinproof {

struct Rounding {
  /// The number of terms in the kernel's longest sum.
  int64_t terms = 1024;
  /// For a twin that is meant to compute in less than its types, the bits of fraction that it keeps: 10 for
  /// TF32 and fp16, and 7 for bf16.
  std::optional<int> precision = {};
};

/// The matrix products of a reference. A twin may compute them on matrix units, which truncate as they add
/// and take their operands in the working type.
enum class Products : uint8_t {
  kUnknown,
  kNone,
  kOfArguments,
  kChained,  // Some operand is itself computed, as the probabilities of attention are.
};

}  // namespace twinproof

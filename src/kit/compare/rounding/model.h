// What rounding may do to one result, apart from what runs of the reference show. docs/rounding.md gives the
// reasons for the numbers.
#pragma once

#include <optional>
#include <string>

#include "passes/rounding.h"
#include "twinproof/rounding.h"

namespace twinproof::compare {

/// How a right kernel computes, as far as that is known.
struct Arithmetic {
  /// The coarsest float type of 16 bits or more among the arguments.
  ElementType working = ElementType::kFp32;
  bool has_fp8 = false;
  /// The number of terms in the longest sum.
  int64_t terms = 1;
  Products products = Products::kUnknown;
  /// The bits of fraction to which the twin may round its values, if it is meant to compute in less.
  std::optional<int> precision = {};
  /// Whether a sum may have many equal terms, whose rounding errors add up rather than cancel.
  bool has_equal_terms = false;

  /// The unit roundoff of the type in which right kernels compute: fp32, or fp64 for fp64 arguments.
  double unit() const;
  /// Whether a right kernel may round a value that it has computed to the working type, and go on with it.
  bool rounds_on_the_way() const { return products == Products::kChained || products == Products::kUnknown; }
};

struct Model {
  ElementType type = ElementType::kFp32;
  passes::Allowance allowance;
  /// Whether only gross errors count, as for values far from those that the kernel was given.
  bool is_coarse = false;
  /// Whether values that are small beside the typical one must be right for their own size.
  bool minds_small_values = true;
  bool has_ties = false;
  /// This is as in Arithmetic.
  bool rounds_on_the_way = false;
  bool wants_nans = false;
};

/// `type` is the result's.
Model model_of(const Arithmetic& arithmetic, ElementType type);

/// Returns the bits of fraction that a name such as "tf32" or "bf16" stands for. Throws for an unknown one.
std::optional<int> precision_named(const std::string& name);

}  // namespace twinproof::compare

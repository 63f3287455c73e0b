// NumPy has no bf16 or fp8, so programs save those as integers of their size, and --dtype names the float.
// Such codes must be told from real integers, which a float's tolerance would excuse.
#pragma once

#include "kit/compare/core/tensor.h"

namespace twinproof::compare {

/// Gathers what the tensors of one side's NumPy files, taken together, say about its integers.
class CodedFloats {
 public:
  CodedFloats() = default;
  explicit CodedFloats(std::optional<ElementType> given);

  /// Returns whether a float type was given, without which nothing need be noted.
  bool is_wanted() const { return float_.has_value(); }
  void note(ElementType type);
  void note_raw() { has_given_type_ = true; }
  void note_unknown() { ++contenders_; }

  struct Side {
    Tensor& tensor;
    const CodedFloats& evidence;
  };

  /// Gives codes their float type. `is_named` says that a key spells out this tensor's name. Throws if the
  /// two may as well be real integers, unless the comparison is exact, which is the same for both.
  static void decode(const std::string& name, Side expected, Side actual, bool is_named, bool is_exact);

 private:
  bool has_size_of_float(ElementType type) const;
  bool may_be_codes(ElementType type) const { return !has_given_type_ && has_size_of_float(type); }

  std::optional<ElementType> float_;
  bool has_given_type_ = false;  // Then the writer had no need for codes.
  int contenders_ = 0;           // This counts the floats, and the integers of the given size.
};

}  // namespace twinproof::compare

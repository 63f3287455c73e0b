// The comparison that needs no tolerance, for results that somebody else has computed: is the twin's error,
// against a truth, more than rounding explains? kit/prove/ asks the same where it can make the calls itself.
#pragma once

#include "kit/compare/files.h"
#include "passes/place.h"
#include "twinproof/rounding.h"

namespace twinproof::compare {

/// `reference` is the reference's result in the working types. The three tensors are at `place`.
Comparison compare_with_truth(passes::Place& place, const TensorView& truth, const TensorView& reference,
                              const TensorView& twin, const Rounding& rounding);

/// Takes tensors in the host's memory.
Comparison compare_with_truth(const Tensor& truth, const Tensor& reference, const Tensor& twin,
                              const Rounding& rounding);

/// Takes files or folders as compare_files does. The rules' keys select, and their tolerances are not used.
/// The truth is read as the reference is, but as fp64. Throws if it is no finer than the reference, has other
/// keys or shapes, or is the twin's file.
Comparison compare_with_truth(const std::filesystem::path& truth, const Source& reference, const Source& twin,
                              Rules rules, const Rounding& rounding);

}  // namespace twinproof::compare

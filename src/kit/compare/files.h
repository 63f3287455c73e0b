// The entry points for comparing result files and folders. compare_files opens each side as a
// ResultFile (read/), and hands its tensors, or the leaves of its JSON, to a Judge (judge/). The judge checks
// them as a Pair (core/), asks explain/ what is wrong with those that differ, and returns a Comparison.
#pragma once

#include <filesystem>

#include "kit/compare/core/comparison.h"
#include "kit/compare/judge/rules.h"
#include "kit/compare/read/formats.h"

namespace twinproof::compare {

constexpr int kDeepestFolder = 32;

/// Throws, naming the file, if one cannot be read, or if the two are of kinds that cannot be compared.
Comparison compare_files(const Source& expected, const Source& actual, const Rules& rules);

/// Throws if the two are one file or folder, by any path or link, or are folders that share a member.
void refuse_same_file(const std::filesystem::path& expected, const std::filesystem::path& actual);

}  // namespace twinproof::compare

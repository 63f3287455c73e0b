// Comparing result files.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "compare/comparison.h"
#include "compare/tolerance.h"

namespace twinproof::compare {

enum class Format : uint8_t { kJson, kBytes };

struct Rules {
  Tolerance tolerance;
  /// If there are any, only what these match is judged, and each must match something. A pattern is a glob
  /// over a value's key or, starting with "/", over its JSON pointer or that of a container above it. Where
  /// several match, the one with the most literal characters decides.
  std::map<std::string, Tolerance> keys;
};

/// Throws if a file cannot be read as `format`.
Comparison compare_files(const std::filesystem::path& expected, const std::filesystem::path& actual,
                         Format format, const Rules& rules);

/// Why the JSON `file` does not hold `wanted` (JSON text) at `pointer`; nothing if it does. An object holds
/// the members asked for and maybe more; an array holds each element asked for, in any order.
std::optional<std::string> lacks(const std::filesystem::path& file, const std::string& pointer,
                                 const std::string& wanted);

/// The number, or the length of the array, at `pointer`. With an empty pointer: the frames of a vmaf log.
/// Nothing if there is no such thing.
std::optional<int64_t> count_in(const std::filesystem::path& file, const std::string& pointer);

}  // namespace twinproof::compare

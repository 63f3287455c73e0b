#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace twinproof::compare {

/// Says why the JSON `file` does not hold `wanted` (JSON text) at `pointer`, if it does not. An object must
/// hold at least the members asked for, and an array each element asked for, in any order.
std::optional<std::string> lacks(const std::filesystem::path& file, const std::string& pointer,
                                 const std::string& wanted);

/// Returns the number, or the length of the array, at `pointer`, if there is one. An empty pointer counts the
/// frames of a vmaf log.
std::optional<int64_t> count_in(const std::filesystem::path& file, const std::string& pointer);

/// Throws unless there is a finite number above 0 at `pointer`.
double positive_number_in(const std::filesystem::path& file, const std::string& pointer);

}  // namespace twinproof::compare

// Looking up single values in a JSON result.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace twinproof::compare {

/// Why the JSON `file` does not hold `wanted` (JSON text) at `pointer`; nothing if it does. An object holds
/// the members asked for and maybe more; an array holds each element asked for, in any order.
std::optional<std::string> lacks(const std::filesystem::path& file, const std::string& pointer,
                                 const std::string& wanted);

/// The number, or the length of the array, at `pointer`. With an empty pointer: the frames of a vmaf log.
/// Nothing if there is no such thing.
std::optional<int64_t> count_in(const std::filesystem::path& file, const std::string& pointer);

/// Throws unless there is a finite number above 0 at `pointer`.
double positive_number_in(const std::filesystem::path& file, const std::string& pointer);

}  // namespace twinproof::compare

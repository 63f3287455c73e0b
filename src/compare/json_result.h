// A JSON result file, with the non-finite numbers that real programs write although JSON has none.
#pragma once

#include <filesystem>

#include "compare/files.h"
#include "host/json.h"

namespace twinproof::compare {

using host::Json;

/// Bare NaN, Infinity, nan and inf become strings that `is_special` knows. Throws, naming the file.
Json read_json_result(const std::filesystem::path& file);

/// Null, NaN or an infinity.
bool is_special(const Json& value);

/// Short, on one line, and with every digit of a number.
std::string show(const Json& value);

bool is_vmaf_log(const Json& result);

Comparison compare_json(const Json& expected, const Json& actual, const Rules& rules);

}  // namespace twinproof::compare

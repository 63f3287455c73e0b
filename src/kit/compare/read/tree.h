// These read results that are text (JSON, tables and vmaf's XML), each into a JSON value. Their errors leave
// it to the caller to name the file.
#pragma once

#include <array>
#include <string_view>

#include "base/json.h"
#include "kit/compare/read/formats.h"

namespace twinproof::compare {

using base::Json;

/// Text takes some twenty times its size in memory.
constexpr size_t kLongestText = size_t{1} << 30;

/// Bare NaN, Infinity, nan and inf, which real programs write although JSON has none, become values that
/// `is_special` knows.
Json read_json(std::string_view bytes);
/// A header makes an object of columns, and no header a list of rows. vmaf's CSV becomes a log of frames.
Json read_table(std::string_view text, Format format);
/// Returns whether the first lines of these bytes, after any comments and a header, hold only numbers.
bool starts_like_table(std::string_view bytes);
/// Returns the log in the form of vmaf's JSON log.
Json read_vmaf_xml(std::string_view text);

/// Returns the number, NaN or infinity that `text` spells, if it spells one.
std::optional<Json> number_in(std::string_view text);

/// Returns the two parts of "(1+2j)", "1+2j" or "2j", as NumPy writes and reads them.
std::optional<std::array<double, 2>> complex_in(std::string_view text);
bool has_complex(const Json& value);

/// Returns whether the value is null, NaN or an infinity.
bool is_special(const Json& value);
/// Returns NaN for null, and for anything else that is neither a number nor an infinity.
double as_double(const Json& value);

/// Prints a value briefly, on one line, but with every digit of a number.
std::string show(const Json& value);

bool is_vmaf_log(const Json& result);

/// Returns nested lists of numbers as one tensor, or nothing if they are ragged or hold anything else.
std::optional<Tensor> as_tensor(const Json& value);

}  // namespace twinproof::compare

// Results that are text (JSON, CSV, vmaf's XML), all as a JSON value. Their readers' errors leave it to the
// caller to name the file.
#pragma once

#include <array>
#include <string_view>

#include "compare/formats.h"
#include "host/json.h"

namespace twinproof::compare {

using host::Json;

/// Text takes some twenty times its size in memory.
constexpr size_t kLongestText = size_t{1} << 30;

/// Bare NaN, Infinity, nan and inf, which real programs write although JSON has none, become values that
/// `is_special` knows.
Json read_json(std::string_view bytes);
/// With a header, an object of columns; without, a list of rows; vmaf's, a log with only its frames.
Json read_table(std::string_view text, Format format);
/// Whether the first lines of these bytes, after any comments and a header, hold only numbers.
bool starts_like_table(std::string_view bytes);
/// As vmaf's JSON log.
Json read_vmaf_xml(std::string_view text);

/// The number, NaN or infinity that `text` spells; nothing if it is none.
std::optional<Json> number_in(std::string_view text);

/// The two parts of "(1+2j)", "1+2j" or "2j", as NumPy writes and reads them.
std::optional<std::array<double, 2>> complex_in(std::string_view text);
/// Whether nested lists hold such a text.
bool has_complex(const Json& value);

/// Null, NaN or an infinity.
bool is_special(const Json& value);
/// NaN for null, and for anything else that is no number or infinity.
double as_double(const Json& value);

/// Short, on one line, and with every digit of a number.
std::string show(const Json& value);

bool is_vmaf_log(const Json& result);

/// Nested lists of numbers as one tensor; nothing if they are ragged or hold anything else.
std::optional<Tensor> as_tensor(const Json& value);

}  // namespace twinproof::compare

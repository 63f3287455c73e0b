#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

namespace twinproof::base {

using Json = nlohmann::json;

constexpr int kDeepestJson = 100;

/// Decodes `bytes` with decode_text. Throws Error, with line and column, for anything but one JSON value of
/// at most kDeepestJson levels. A key that an object has twice is refused, since one value would hide the
/// other.
Json parse_json(std::string_view bytes);

/// Returns `text` as a JSON string, quotes included; bytes that are not UTF-8 become U+FFFD.
std::string json_string(const std::string& text);

}  // namespace twinproof::base

#include "compare/json_result.h"

#include <array>

#include "host/error.h"
#include "host/files.h"
#include "host/text.h"

namespace twinproof::compare {
namespace {

/// No program's own text starts with this.
constexpr std::string_view kSpecialMark{"\0\1", 2};

/// As Python and printf spell them, longest first.
constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kSpellings = {{{"-Infinity", "-inf"},
                                                                                      {"Infinity", "inf"},
                                                                                      {"-inf", "-inf"},
                                                                                      {"-nan", "nan"},
                                                                                      {"inf", "inf"},
                                                                                      {"NaN", "nan"},
                                                                                      {"nan", "nan"}}};

std::string quote_specials(std::string_view text) {
  std::string result;
  size_t copied = 0;
  bool in_string = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (in_string && letter == '\\') ++i;
    if (letter == '"') in_string = !in_string;
    if (in_string || (letter != '-' && letter != 'I' && letter != 'i' && letter != 'N' && letter != 'n'))
      continue;
    for (const auto& [spelling, name] : kSpellings) {
      if (!text.substr(i).starts_with(spelling)) continue;
      result.append(text.substr(copied, i - copied)).append(R"("\u0000\u0001)").append(name).append("\"");
      copied = i + spelling.size();
      i = copied - 1;
      break;
    }
  }
  return result.append(text.substr(copied));
}

}  // namespace

Json read_json_result(const std::filesystem::path& file) {
  const std::string text = host::read_file(file);
  try {
    return host::parse_json(quote_specials(text));
  } catch (const Error& error) {
    throw Error(file.string() + ": " + error.what());
  }
}

bool is_special(const Json& value) {
  return value.is_null() ||
         (value.is_string() && value.get_ref<const std::string&>().starts_with(kSpecialMark));
}

std::string show(const Json& value) {
  constexpr size_t kLongest = 160;
  if (value.is_string() && is_special(value))
    return host::one_line(value.get<std::string>().substr(kSpecialMark.size()));
  const std::string text = value.dump(-1, ' ', false, Json::error_handler_t::replace);
  return host::one_line(text.size() > kLongest ? text.substr(0, kLongest) + "…" : text);
}

bool is_vmaf_log(const Json& result) {
  if (!result.is_object() || !result.contains("frames") || !result["frames"].is_array()) return false;
  const Json& frames = result["frames"];
  return frames.empty() ? result.contains("pooled_metrics")
                        : frames[0].contains("frameNum") && frames[0].contains("metrics");
}

}  // namespace twinproof::compare

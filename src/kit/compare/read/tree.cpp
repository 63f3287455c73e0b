#include "kit/compare/read/tree.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/encoding.h"
#include "base/text.h"
#include "twinproof/error.h"

namespace twinproof::compare {
namespace {

/// No program's own text starts with this.
constexpr std::string_view kSpecialMark{"\0\1", 2};

/// The spellings of Python and printf, longest first.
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

Json special(std::string_view name) { return std::string(kSpecialMark).append(name); }

bool flatten(const Json& value, std::span<const int64_t> shape, bool is_complex,
             std::vector<double>& numbers) {
  if (!shape.empty()) {
    return value.is_array() && std::ssize(value) == shape[0] &&
           std::ranges::all_of(
               value, [&](const Json& item) { return flatten(item, shape.subspan(1), is_complex, numbers); });
  }
  if (const auto parts =
          is_complex && value.is_string() ? complex_in(value.get<std::string>()) : std::nullopt) {
    numbers.insert(numbers.end(), parts->begin(), parts->end());
    return true;
  }
  numbers.push_back(as_double(value));
  if (is_complex) numbers.push_back(0);
  if (value.is_number_integer()) return std::abs(as_double(value)) < 0x1p53;
  return value.is_number() || (is_special(value) && !value.is_null());
}

}  // namespace

Json read_json(std::string_view bytes) {
  const std::string text = quote_specials(base::decode_text(bytes));
  return base::parse_json(text);
}

std::optional<Json> number_in(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  if (const auto whole = base::parse_number<uint64_t>(text)) return Json(*whole);
  if (const auto whole = base::parse_number<int64_t>(text)) return *whole == 0 ? Json(-0.0) : Json(*whole);
  const auto real = base::parse_number<double>(text);
  // An integer beyond 64 bits stays text, or two different ones could round to the same double.
  if (!real || text.find_first_not_of("-0123456789") == std::string_view::npos) return std::nullopt;
  return std::isfinite(*real) ? Json(*real) : special(std::isnan(*real) ? "nan" : *real > 0 ? "inf" : "-inf");
}

std::optional<std::array<double, 2>> complex_in(std::string_view text) {
  if (text.starts_with('(') && text.ends_with(')')) text = text.substr(1, text.size() - 2);
  if (!text.ends_with('j')) return std::nullopt;
  text.remove_suffix(1);
  size_t sign = 1;
  while (sign < text.size() &&
         ((text[sign] != '+' && text[sign] != '-') || text[sign - 1] == 'e' || text[sign - 1] == 'E'))
    ++sign;
  if (sign >= text.size()) sign = 0;
  const std::optional<Json> real = number_in(sign == 0 ? "0" : text.substr(0, sign));
  const std::optional<Json> imaginary = number_in(text.substr(sign));
  if (!real || !imaginary) return std::nullopt;
  return std::array{as_double(*real), as_double(*imaginary)};
}

bool has_complex(const Json& value) {
  return value.is_array() ? std::ranges::any_of(value, has_complex)
                          : value.is_string() && complex_in(value.get_ref<const std::string&>());
}

double as_double(const Json& value) {
  if (value.is_number()) return value.get<double>();
  return value == special("inf") ? INFINITY : value == special("-inf") ? -INFINITY : NAN;
}

std::optional<Tensor> as_tensor(const Json& value) {
  Shape shape;
  for (const Json* level = &value; level->is_array() && !level->empty(); level = &level->front())
    shape.push_back(std::ssize(*level));
  const auto numbers = std::make_shared<std::vector<double>>();
  const bool is_complex = has_complex(value);
  if (!flatten(value, shape, is_complex, *numbers)) return std::nullopt;
  if (is_complex) shape.push_back(2);
  Tensor tensor = Tensor::of({numbers->data(), shape});
  tensor.owner = numbers;
  tensor.is_complex = is_complex;
  return tensor;
}

bool is_special(const Json& value) {
  return value.is_null() ||
         (value.is_string() && value.get_ref<const std::string&>().starts_with(kSpecialMark));
}

std::string show(const Json& value) {
  constexpr size_t kLongest = 160;
  if (value.is_string() && is_special(value))
    return base::one_line(value.get<std::string>().substr(kSpecialMark.size()));
  const std::string text = value.dump(-1, ' ', false, Json::error_handler_t::replace);
  return base::one_line(text.size() > kLongest ? text.substr(0, kLongest) + "…" : text);
}

bool is_vmaf_log(const Json& result) {
  if (!result.is_object() || !result.contains("frames") || !result["frames"].is_array()) return false;
  const Json& frames = result["frames"];
  return frames.empty() ? result.contains("pooled_metrics")
                        : frames[0].contains("frameNum") && frames[0].contains("metrics");
}

}  // namespace twinproof::compare

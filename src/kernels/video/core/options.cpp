#include "kernels/video/core/options.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "twinproof/error.h"

namespace twinproof::video {

const Option& Options::find(std::string_view name) const {
  std::vector<std::string> names;
  for (const Option& option : table_) {
    if (option.name == name) return option;
    names.emplace_back(option.name);
  }
  throw Error(fmt::format("{} has no option '{}'; {}", metric_, name, base::suggest(name, names)));
}

void Options::set(std::string_view name, std::string_view text) {
  const Option& option = find(name);
  if (option.type == Option::Type::kFlag) {
    if (text != "true" && text != "false") {
      throw Error(fmt::format("{} must be true or false, not '{}'", name, text));
    }
    given_[option.name] = text == "true" ? 1 : 0;
    return;
  }
  if (option.type == Option::Type::kPath || option.type == Option::Type::kWord) {
    texts_[option.name] = text;
    if (option.type == Option::Type::kWord)
      given_[option.name] = static_cast<double>(std::ranges::find(option.words, text) - option.words.begin());
    return;
  }
  const auto parsed = base::parse_number<float>(text.starts_with('+') ? text.substr(1) : text);
  double value =
      parsed ? base::parse_number<double>(fmt::format("{:g}", double{*parsed})).value_or(NAN) : NAN;
  if (option.type == Option::Type::kInteger) value = std::trunc(value);
  if (!std::isfinite(value) || value < option.least || value > option.most) {
    throw Error(fmt::format("{} must be a number from {:g} to {:g}, not '{}'", name, option.least,
                            option.most, text));
  }
  given_[option.name] = value;
}

void Options::assume(std::string_view name, double value) {
  if (const auto option = std::ranges::find(table_, name, &Option::name); option != table_.end())
    assumed_[option->name] = value;
}

void Options::merge(const Options& later) {
  const auto conflict = [&](std::string_view name) {
    return Error(
        fmt::format("{} is requested twice with different values of {}, and both would write the same "
                    "keys; request it once",
                    metric_, name));
  };
  for (const auto& [name, value] : later.given_) {
    if (find(name).only_adds_keys) {
      given_[name] = std::max(value, real(name));
    } else if (value != (given_.contains(name) ? given_.at(name) : find(name).fallback)) {
      throw conflict(name);
    }
  }
  for (const auto& [name, text] : later.texts_) {
    if (texts_.try_emplace(name, text).first->second != text) throw conflict(name);
  }
}

std::string Options::path(std::string_view name) const {
  const auto given = texts_.find(find(name).name);
  return given == texts_.end() ? "" : given->second;
}

double Options::real(std::string_view name) const {
  const Option& option = find(name);
  const auto given = given_.find(name);
  if (given == given_.end()) return assumed_.contains(name) ? assumed_.at(name) : option.fallback;
  if (option.type == Option::Type::kWord && given->second == static_cast<double>(option.words.size()))
    throw Error(
        fmt::format("{} must be one of {}, not '{}'", name, fmt::join(option.words, ", "), texts_.at(name)));
  return given->second;
}

std::string Options::suffix() const {
  std::string suffix;
  for (const auto& [name, value] : given_) {
    const Option& option = find(name);
    if (option.alias.empty() || value == option.fallback) continue;
    suffix += fmt::format("_{}", option.alias);
    if (option.type == Option::Type::kInteger) suffix += fmt::format("_{}", static_cast<int>(value));
    if (option.type == Option::Type::kReal) suffix += fmt::format("_{:g}", value);
    if (option.type == Option::Type::kWord) suffix += fmt::format("_{}", texts_.at(name));
  }
  return suffix;
}

std::vector<std::string> split_items(std::string_view text, std::span<const std::string_view> switches) {
  std::vector<std::string> items;
  for (const std::string& piece : base::split(text, ':')) {
    const bool is_escaped = !items.empty() && items.back().ends_with('\\');
    const bool is_in_a_path =
        !items.empty() && items.back().substr(0, items.back().find('=')).ends_with("path") &&
        piece.find('=') == std::string::npos && std::ranges::count(switches, piece) == 0;
    if (is_escaped) items.back().pop_back();
    if (is_escaped || (is_in_a_path && !piece.empty())) {
      items.back() += ':' + piece;
    } else if (!piece.empty()) {
      items.push_back(piece);
    }
  }
  return items;
}

std::string escaped_colons(std::string_view value) {
  return fmt::to_string(fmt::join(base::split(value, ':'), "\\:"));
}

}  // namespace twinproof::video

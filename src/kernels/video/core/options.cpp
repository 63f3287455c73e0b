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
  if (option.type == Option::Type::kPath) {
    paths_[option.name] = text;
    return;
  }
  if (option.type == Option::Type::kWord) {
    const auto word = std::ranges::find(option.words, text);
    if (word == option.words.end()) {
      throw Error(fmt::format("{} must be one of {}, not '{}'", name, fmt::join(option.words, ", "), text));
    }
    given_[option.name] = static_cast<double>(word - option.words.begin());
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
    } else if (value != real(name)) {
      throw conflict(name);
    }
  }
  for (const auto& [name, path] : later.paths_) {
    if (paths_.try_emplace(name, path).first->second != path) throw conflict(name);
  }
}

std::string Options::path(std::string_view name) const {
  const auto given = paths_.find(find(name).name);
  return given == paths_.end() ? "" : given->second;
}

double Options::real(std::string_view name) const {
  const auto given = given_.find(name);
  return given == given_.end() ? find(name).fallback : given->second;
}

std::string Options::suffix() const {
  std::string suffix;
  for (const auto& [name, value] : given_) {
    const Option& option = find(name);
    if (option.alias.empty() || value == option.fallback) continue;
    suffix += fmt::format("_{}", option.alias);
    if (option.type == Option::Type::kInteger) suffix += fmt::format("_{}", static_cast<int>(value));
    if (option.type == Option::Type::kReal) suffix += fmt::format("_{:g}", value);
    if (option.type == Option::Type::kWord)
      suffix += fmt::format("_{}", option.words[static_cast<size_t>(value)]);
  }
  return suffix;
}

}  // namespace twinproof::video

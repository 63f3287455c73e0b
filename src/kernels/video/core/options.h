#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace twinproof::video {

/// An Option describes one option of a metric, as its specification's table gives it.
struct Option {
  enum class Type : uint8_t { kFlag, kInteger, kReal, kWord, kPath };

  std::string_view name;
  std::string_view alias;  // Key suffixes use this name. Without one, it is in no suffix.
  Type type = Type::kFlag;
  double fallback = 0;
  double least = 0;
  double most = 1;
  bool only_adds_keys = false;
  std::span<const std::string_view> words;  // A kWord's value is an index into these.

  static constexpr Option flag(std::string_view name, std::string_view alias = {}, bool fallback = false) {
    return {name, alias, Type::kFlag, fallback ? 1.0 : 0.0};
  }
  static constexpr Option more_keys(std::string_view name) { return {name, {}, Type::kFlag, 0, 0, 1, true}; }
  static constexpr Option integer(std::string_view name, std::string_view alias, int fallback, int least,
                                  int most) {
    return {name, alias, Type::kInteger, 1.0 * fallback, 1.0 * least, 1.0 * most};
  }
  static constexpr Option real(std::string_view name, std::string_view alias, double fallback, double least,
                               double most) {
    return {name, alias, Type::kReal, fallback, least, most};
  }
  /// The value is one of `words`, and the first is the default.
  static constexpr Option word(std::string_view name, std::string_view alias,
                               std::span<const std::string_view> words) {
    return {.name = name, .alias = alias, .type = Type::kWord, .words = words};
  }
  static constexpr Option path(std::string_view name) { return {name, {}, Type::kPath}; }
};

/// Options holds the option values of one request for a metric.
class Options {
 public:
  Options(std::string_view metric, std::span<const Option> table) : metric_(metric), table_(table) {}

  /// Throws for an unknown name or a bad value. Numbers keep six digits of their float, as in libvmaf. As
  /// there, a word is checked only if it is read, since another option may go over it.
  void set(std::string_view name, std::string_view text);

  /// Gives an option that was not set this value, which the clip implies. It changes no key, and does nothing
  /// if the metric has no such option.
  void assume(std::string_view name, double value);

  /// Takes in a later request with the same suffix. Throws if it wants other numbers under the same keys.
  void merge(const Options& later);

  std::string_view metric() const { return metric_; }
  bool flag(std::string_view name) const { return real(name) != 0; }
  int integer(std::string_view name) const { return static_cast<int>(real(name)); }
  double real(std::string_view name) const;
  /// Returns an empty path if it was not given.
  std::string path(std::string_view name) const;

  /// Returns what these values add to every key, such as "_egl_1".
  std::string suffix() const;

 private:
  const Option& find(std::string_view name) const;

  std::string_view metric_;
  std::span<const Option> table_;
  std::map<std::string_view, double> given_;       // They are sorted as in a suffix.
  std::map<std::string_view, std::string> texts_;  // These are the paths and the words.
  std::map<std::string_view, double> assumed_;
};

/// Splits the items of a --model or a --feature at their colons. A colon is part of a value if it has a
/// backslash before it, or if it is in a path and what follows is none of `switches` and has no equals sign.
std::vector<std::string> split_items(std::string_view text, std::span<const std::string_view> switches = {});
/// Returns `value` in the form in which split_items keeps it whole.
std::string escaped_colons(std::string_view value);

}  // namespace twinproof::video

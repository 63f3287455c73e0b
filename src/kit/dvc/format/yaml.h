// This tree knows where each value of a YAML text stands, so that the text can be edited in place. It is read
// by libyaml, which unlike yaml-cpp also says where a value ends.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace twinproof::dvc {

struct Yaml {
  enum class Kind : uint8_t { kScalar, kList, kMap, kAlias };

  Kind kind = Kind::kScalar;
  std::string scalar;
  /// A map's keys and values alternate.
  std::vector<Yaml> children;
  /// A bare scalar has no quotes, and a bare list or map has no brackets or braces.
  bool is_bare = true;
  /// The offsets are in bytes. A bare list or map ends with its last value.
  size_t begin = 0;
  size_t end = 0;
  size_t line = 1;

  bool is_null() const;
  /// Returns null if this is no map or lacks the key. The key itself is the node before its value.
  const Yaml* find(std::string_view key) const;
};

/// Throws, naming the line, for anything but one document in UTF-8 with no key twice in a map.
Yaml parse_yaml(std::string_view text);

/// Returns a scalar that reads back as `text`, quoted only where it must be.
std::string yaml_scalar(const std::string& text);

}  // namespace twinproof::dvc

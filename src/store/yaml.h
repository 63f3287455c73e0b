// YAML as a tree that knows where each value stands, so that a text can be edited in place. It is read by
// libyaml, which unlike yaml-cpp also says where a value ends.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace twinproof::store {

struct Yaml {
  enum class Kind : uint8_t { kScalar, kList, kMap, kAlias };

  Kind kind = Kind::kScalar;
  std::string scalar;
  /// A map's keys and values alternate.
  std::vector<Yaml> children;
  /// Not quoted, if a scalar; not in brackets or braces otherwise.
  bool is_bare = true;
  /// In bytes. A bare list or map ends with its last value.
  size_t begin = 0;
  size_t end = 0;
  size_t line = 1;

  bool is_null() const;
  /// Null if this is no map or lacks the key. The key itself is the node before its value.
  const Yaml* find(std::string_view key) const;
};

/// Throws, naming the line, for anything but one document in UTF-8 with no key twice in a map.
Yaml parse_yaml(std::string_view text);

/// `text` as a scalar that reads back as that text, quoted only where it must be.
std::string yaml_scalar(const std::string& text);

}  // namespace twinproof::store

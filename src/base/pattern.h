#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace twinproof::base {

/// A regular expression over bytes, in JavaScript's notation. Unlike std::regex, it cannot hang or overflow
/// the stack.
class Pattern {
 public:
  /// Throws with the reason if `text` is not a valid expression.
  explicit Pattern(std::string_view text);

  /// Returns the first match, and then each of its groups. A search that takes a million steps finds nothing.
  std::optional<std::vector<std::string>> search(std::string_view text) const;

 private:
  std::shared_ptr<void> code_;
};

}  // namespace twinproof::base

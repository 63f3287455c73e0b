#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace twinproof::host {

/// A regular expression over bytes, in JavaScript's notation. Unlike std::regex, it cannot hang or overflow
/// the stack.
class Pattern {
 public:
  /// Throws with the reason if `text` is none.
  explicit Pattern(std::string_view text);

  /// The first match, and then each of its groups. None also if it takes a million steps to find.
  std::optional<std::vector<std::string>> search(std::string_view text) const;

 private:
  std::shared_ptr<void> code_;
};

}  // namespace twinproof::host

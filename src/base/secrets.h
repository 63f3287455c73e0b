// Keeping tokens and passwords out of logs and reports.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace twinproof::base {

/// The values of whatever is named like a token, a key, a password, a secret or a credential.
class Secrets {
 public:
  /// Takes the value if the name is a secret's. A count or a switch, such as num_tokens = 4096, is no secret.
  void add(std::string_view name, std::string_view value);
  /// Takes the values of a command's words NAME=VALUE, --name=VALUE and --name VALUE.
  void add_from(const std::vector<std::string>& words);
  /// Takes the values of this process's environment, which commands inherit and may print.
  void add_inherited();

  bool empty() const { return names_.empty(); }

  /// Writes *** for each secret. One of under eight bytes is replaced only where it stands as a whole word.
  std::string mask(std::string_view text) const;
  /// Quotes the words for a shell, with a variable such as "$HF_TOKEN" in the place of each secret.
  std::string command_line(const std::vector<std::string>& words) const;

 private:
  friend class MaskedStream;

  /// Cuts `text` into plain pieces, each with the name of the secret that follows it. The last has no name.
  std::vector<std::pair<std::string_view, std::string_view>> pieces_of(std::string_view text) const;

  std::map<std::string, std::string> names_;  // by value
};

/// Masks text that arrives in parts, which may end in the middle of a secret.
class MaskedStream {
 public:
  explicit MaskedStream(const Secrets& secrets) : secrets_(secrets) {}

  /// Returns the text that can be shown by now.
  std::string take(std::string_view text);
  /// Returns the rest.
  std::string finish() { return std::move(held_); }

 private:
  const Secrets& secrets_;
  std::string held_;
};

}  // namespace twinproof::base

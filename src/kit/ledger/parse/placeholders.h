// A ledger's variables, and the filling in of their placeholders. A command is split first, so a value is
// always text.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/command_text.h"
#include "base/secrets.h"

namespace twinproof::ledger {

using Words = std::vector<std::string>;

struct Variable {
  Words words;
  bool is_list = false;
  /// A literal value comes from the command line or is built in, and its braces are text.
  bool is_literal = false;
  /// A matrix's value names its row or step, so it is no secret whatever the variable is called.
  bool is_public = false;

  static Variable literal(std::string text) { return {{std::move(text)}, false, true}; }
};

using Variables = std::map<std::string, Variable>;

/// Placeholders whose values are known only while a step runs. In a plan they stand as marks that no user's
/// text can contain, until `bind` replaces them.
enum class Late : char { kOutput = 'o', kCount = 'n', kDevice = 'd', kBuild = 'b' };

std::string mark(Late late);
bool uses(const Words& words, Late late);

std::string replaced(std::string text, const std::string& from, const std::string& to);

/// Replaces the marks that have a value, and writes the others as their placeholders.
std::string bind(std::string_view text, const std::map<Late, std::string>& values);
Words bind(const Words& words, const std::map<Late, std::string>& values);

/// A Scope holds variables in layers, of which later ones hide earlier ones. The layers must outlive it.
class Scope {
 public:
  Scope() = default;
  /// Each variable that it fills in is offered to `secrets`, which must outlive it.
  explicit Scope(base::Secrets& secrets) : secrets_(&secrets) {}

  Scope with(const Variables& layer) const;

  /// Throws for an unknown placeholder, naming the nearest known one, and for a list inside other text.
  std::string text(std::string_view text) const;
  /// A word that is just a list's placeholder becomes that list's words.
  Words words(const Words& words) const;

  /// Returns false for an empty text or list, and for "false".
  bool is_set(const std::string& name) const;

 private:
  struct Expansion;

  const Variable& find(const std::string& name) const;
  void expand_word(std::string_view word, Words& to, Expansion& expansion) const;
  std::string expand_text(std::string_view text, Expansion& expansion) const;
  Words expand_variable(const std::string& name, Expansion& expansion) const;

  std::vector<const Variables*> layers_;  // The latest layer comes first.
  base::Secrets* secrets_ = nullptr;
};

}  // namespace twinproof::ledger

// These hold a ledger's TOML, and read values whose types have been checked.
#pragma once

#include <toml++/toml.h>

#include <string>
#include <vector>

#include "kit/ledger/parse/ledger.h"
#include "twinproof/error.h"

namespace twinproof::ledger {

struct Ledger::Document {
  toml::table root;
};

/// An Error that already names its place in the ledger.
class LedgerError : public Error {
 public:
  LedgerError(const toml::source_region& place, const std::string& problem);
  LedgerError(const toml::node& node, const std::string& problem) : LedgerError(node.source(), problem) {}
};

/// Calls `function`, and gives an Error from it the place of `node`.
template <class Function>
auto at(const toml::node& node, Function function) {
  try {
    return function();
  } catch (const LedgerError&) {
    throw;
  } catch (const Error& error) {
    throw LedgerError(node, error.what());
  }
}

/// Returns a text, a number or a boolean as text.
std::string text_of(const toml::node& scalar);
/// Returns the texts of one scalar or of a list of them, and none for null.
Words texts_of(const toml::node* node);
Variables variables_of(const toml::node* table);

/// Returns the members of a table in the order in which they were written, and none for null.
std::vector<std::pair<std::string, const toml::node*>> members_of(const toml::node* table);
Words names_of(const toml::node* table);

}  // namespace twinproof::ledger

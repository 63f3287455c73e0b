#pragma once

#include <string_view>
#include <vector>

#include "kit/ledger/parse/document.h"

namespace twinproof::ledger {

/// The tables that give a step its keys, from the most general to the most particular.
struct Layers {
  std::vector<const toml::table*> tables;
  const toml::table* fixture = nullptr;  // One of the tables.

  const toml::node* get(std::string_view key) const {
    const toml::node* last = nullptr;
    for (const toml::table* table : tables) {
      if (const toml::node* node = table->get(key)) last = node;
    }
    return last;
  }

  /// Returns the key's value from every layer, for keys whose values add up.
  std::vector<const toml::node*> all(std::string_view key) const {
    std::vector<const toml::node*> nodes;
    for (const toml::table* table : tables) {
      if (const toml::node* node = table->get(key)) nodes.push_back(node);
    }
    return nodes;
  }
};

}  // namespace twinproof::ledger

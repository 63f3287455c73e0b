#include "kit/ledger/parse/document.h"

#include <fmt/format.h>

#include <algorithm>

namespace twinproof::ledger {

LedgerError::LedgerError(const toml::source_region& place, const std::string& problem)
    : Error(fmt::format("{}:{}: {}", place.path ? *place.path : "ledger", place.begin.line, problem)) {}

std::string text_of(const toml::node& scalar) {
  if (const auto* text = scalar.as_string()) return text->get();
  if (const auto* whole = scalar.as_integer()) return std::to_string(whole->get());
  if (const auto* real = scalar.as_floating_point()) return fmt::to_string(real->get());
  return scalar.value_or(false) ? "true" : "false";
}

Words texts_of(const toml::node* node) {
  if (node == nullptr) return {};
  if (!node->is_array()) return {text_of(*node)};
  Words texts;
  for (const toml::node& item : *node->as_array()) texts.push_back(text_of(item));
  return texts;
}

Variables variables_of(const toml::node* table) {
  Variables variables;
  for (const auto& [name, value] : members_of(table)) variables[name] = {texts_of(value), value->is_array()};
  return variables;
}

std::vector<std::pair<std::string, const toml::node*>> members_of(const toml::node* table) {
  std::vector<std::pair<std::string, const toml::node*>> members;
  if (table == nullptr) return members;
  for (const auto& [key, value] : *table->as_table()) members.emplace_back(key.str(), &value);
  std::ranges::stable_sort(members, [](const auto& a, const auto& b) {
    return a.second->source().begin < b.second->source().begin;
  });
  return members;
}

Words names_of(const toml::node* table) {
  Words names;
  for (const auto& [name, value] : members_of(table)) names.push_back(name);
  return names;
}

}  // namespace twinproof::ledger

#include "kit/ledger/plan/comparison_keys.h"

#include <fmt/format.h>

#include <ranges>

#include "base/text.h"
#include "kit/compare/rounding/model.h"
#include "kit/ledger/plan/step_planner.h"

namespace twinproof::ledger {
namespace {

Tolerance tolerance_of(const toml::node& node, const Scope& scope) {
  if (!node.is_table())
    return at(node, [&] { return compare::ToleranceWords::parse(fixed_text(node, scope)); });
  if (node.as_table()->empty())
    throw LedgerError(node, "a tolerance is abs, rel, both of those, ulp or places");
  return at(node, [&] {
    compare::ToleranceWords words;
    for (const auto& [word, value] : members_of(&node)) words.set(word, fixed_text(*value, scope));
    return words.tolerance();
  });
}

compare::Shape extents_of(const toml::node& node, const Scope& scope) {
  compare::Shape numbers;
  for (const std::string& word : at(node, [&] { return scope.words(texts_of(&node)); })) {
    numbers.push_back(base::parse_number<int64_t>(word).value_or(-1));
    if (numbers.back() < 0) throw LedgerError(node, "shape and strides are lists of whole numbers");
  }
  return numbers;
}

void read_format(const Layers& layers, const Scope& scope, ParityStep& parity) {
  using enum compare::Format;
  compare::Reading& reading = parity.of_twin;
  const toml::node* format = layers.get("format");
  if (format != nullptr) reading.format = compare::parse_format(text_of(*format));
  if (reading.format == kBytes && (!compare::is_exact(parity.rules.tolerance) || !parity.rules.keys.empty()))
    throw LedgerError(*format, "bytes can only be compared exactly, and whole");
  const auto layout = [&](const char* key, bool is_used) {
    const toml::node* node = layers.get(key);
    if (node != nullptr && !is_used)
      throw LedgerError(*node, fmt::format("{} needs format = \"raw\" and a dtype", key));
    return node;
  };
  const auto type_of = [&](const toml::node& node) {
    return at(node, [&] { return compare::parse_element_type(scope.text(text_of(node))); });
  };
  const bool may_be_raw = reading.format == kRaw || reading.format == kFolder;
  if (const toml::node* type =
          layout("dtype", may_be_raw || reading.format == kNpy || reading.format == kNpz))
    reading.type = type_of(*type);
  if (reading.format == kRaw && !reading.type) throw LedgerError(*format, "raw outputs need a dtype");
  if (const toml::node* shape = layout("shape", may_be_raw && reading.type))
    reading.shape = extents_of(*shape, scope);
  if (const toml::node* strides = layout("strides", may_be_raw && reading.type)) {
    reading.strides = extents_of(*strides, scope);
    if (!reading.shape || reading.shape->size() != reading.strides.size())
      throw LedgerError(*strides, "strides needs a shape of as many axes");
  }
  parity.of_reference = reading;
  if (const toml::node* type = layout("reference_dtype", reading.type.has_value()))
    parity.of_reference.type = type_of(*type);
}

/// A truth replaces the tolerances of the levels above it, whose keys still select.
void read_rounding(const Layers& layers, const Scope& scope, ParityStep& parity) {
  for (const char* key : {"terms", "precision"}) {
    if (const toml::node* node = layers.get(key); node != nullptr && parity.truth.empty())
      throw LedgerError(*node, fmt::format("{} needs a truth", key));
  }
  if (parity.truth.empty()) return;
  const toml::node& truth = *layers.get("truth");
  if (parity.reference.empty())
    throw LedgerError(truth, "truth needs a reference, which gives the result in the twin's types");
  if (parity.of_twin.format == compare::Format::kBytes)
    throw LedgerError(truth, "bytes can only be compared exactly");
  for (const toml::table* table : layers.tables | std::views::reverse) {
    if (const toml::node* tolerance = table->get("tolerance"))
      throw LedgerError(*tolerance, "truth replaces the tolerance; give only one of them");
    if (table->contains("truth")) break;
  }
  if (const toml::node* terms = layers.get("terms")) {
    parity.rounding.terms = base::parse_number<int64_t>(fixed_text(*terms, scope)).value_or(0);
    if (parity.rounding.terms < 1) throw LedgerError(*terms, "terms is a whole number from 1 up");
  }
  if (const toml::node* precision = layers.get("precision"))
    parity.rounding.precision =
        at(*precision, [&] { return compare::precision_named(fixed_text(*precision, scope)); });
}

}  // namespace

void read_comparison(const Layers& layers, const Scope& scope, ParityStep& parity) {
  for (const toml::table* table : layers.tables) {
    if (!table->contains("keys") && !table->contains("tolerance")) continue;
    parity.rules = {table->contains("tolerance") ? tolerance_of(*table->get("tolerance"), scope)
                                                 : Tolerance{}};
    for (const auto& [key, value] : members_of(table->get("keys")))
      parity.rules.keys[at(*value, [&, &k = key] { return scope.text(k); })] = tolerance_of(*value, scope);
  }
  read_format(layers, scope, parity);
  read_rounding(layers, scope, parity);
  const toml::node* audit = layers.get("audit");
  parity.rules.weak_check = audit == nullptr         ? compare::WeakCheck::kWarn
                            : audit->value_or(false) ? compare::WeakCheck::kFail
                                                     : compare::WeakCheck::kIgnore;
  if (parity.rules.weak_check == compare::WeakCheck::kFail && parity.reference.empty())
    throw LedgerError(*audit, "audit needs a reference");
}

}  // namespace twinproof::ledger

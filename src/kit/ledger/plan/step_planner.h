// These turn a ledger's step, with its templates, fixtures and matrix, into the steps of one entry.
#pragma once

#include "kit/ledger/parse/document.h"
#include "kit/ledger/plan/plan.h"

namespace twinproof::ledger {

struct PlannedStep {
  Step step;
  Words needs;
  bool is_included;  // This is false if `when`, `unless` or `backends` leave the step out.
};

/// `number` counts the row's steps from 1. Steps that are left out are returned too, having been checked.
std::vector<PlannedStep> plan_steps(const Ledger& ledger, const toml::table& step, size_t number,
                                    const std::string& backend, const Scope& scope);

/// These count without expanding, and throw beyond the limit. `around` and `rows` are the number of the row's
/// combinations.
size_t count_combinations(const toml::node* matrix, size_t around = 1);
size_t count_steps(const Ledger& ledger, const toml::table& step, size_t rows);

/// Among a matrix's combinations, the first variable changes slowest. A null matrix has one empty one.
struct Combination {
  Variables variables;
  Words values;
};
std::vector<Combination> combinations_of(const toml::node* matrix);

/// A text is split into words, and a list is not. Null gives no words.
Words command_of(const toml::node* node, const Scope& scope);
base::Environment environment_of(const toml::node* table, const Scope& scope);
/// Expands a text in which no Late placeholder may stand.
std::string fixed_text(const toml::node& node, const Scope& scope);
/// Throws unless the value is the name of a file directly in the lock folder.
std::string lock_name_of(const toml::node& node, const Scope& scope);
Words paths_of(const toml::node* node, const Scope& scope);

/// Throws unless each of the `names` is built in or declared.
void check_backends(const Ledger& ledger, const Words& names, const toml::node& place);

}  // namespace twinproof::ledger

// This turns a ledger's rows into the entries of a plan, and selects among them.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/files.h"
#include "base/text.h"
#include "devices/gpu_backends.h"
#include "kit/ledger/plan/step_planner.h"
#include "kit/report/entry_folder.h"

namespace twinproof::ledger {
namespace {

constexpr size_t kMostSteps = 500'000;

class Planner {
 public:
  Planner(const Ledger& ledger, const PlanSettings& settings)
      : ledger_(ledger),
        settings_(settings),
        plan_{ledger.name(), ledger.folder(), settings.out, {}, {}, settings.job},
        globals_(ledger.variables()) {
    for (const auto& [name, variable] : settings.variables) {
      globals_[name] = variable;
      for (const std::string& word : variable.words) plan_.secrets.add(name, word);
    }
    const std::map<std::string, std::string> built_in = {
        {"output", mark(Late::kOutput)}, {"n", mark(Late::kCount)},     {"device", mark(Late::kDevice)},
        {"build", mark(Late::kBuild)},   {"threads", settings.threads}, {"twinproof", base::twinproof_path()},
        {"scratch", plan_.scratch()}};
    for (const auto& [name, value] : built_in) globals_[name] = Variable::literal(value);
    // A ledger may have variables of its own by these names.
    globals_.try_emplace("reps", Variable::literal(std::to_string(settings.repetitions)));
    globals_.try_emplace("no_timing", Variable{settings.timing ? Words() : Words{"--no-timing"}, true, true});
  }

  Plan plan() && {
    for (const std::string& name : names_of(root().get("backend"))) backend_scope(name);
    if (const toml::array* rows = root()["row"].as_array()) {
      for (const toml::node& row : *rows) check_row(*row.as_table());
      for (const toml::node& row : *rows) add_row(*row.as_table());
    }
    return std::move(plan_);
  }

 private:
  const toml::table& root() const { return ledger_.document().root; }

  /// Adds the backend to the plan when it is first met.
  Scope backend_scope(const std::string& name) {
    const auto [place, is_new] = backend_variables_.try_emplace(name);
    const Scope scope = Scope(plan_.secrets).with(globals_).with(place->second);
    if (!is_new) return scope;
    const auto table = root()["backend"][name];
    if (name == "reference")
      throw LedgerError(*table.node(), "'reference' names the reference's outputs; choose another name");
    place->second = variables_of(table["vars"].node());
    place->second["backend"] = Variable::literal(name);
    BackendTable& backend = plan_.backends[name] = {name, settings_.build_of(name, ledger_)};
    if (const toml::node* match = table["match"].node()) {
      if (!devices::is_gpu_backend(name))
        throw LedgerError(*match, "match is for cuda, hip and sycl; use probe");
      if (settings_.job.empty()) backend.match = fixed_text(*match, scope);  // A job has one device.
    }
    if (const toml::node* lock = table["lock"].node()) backend.lock = lock_name_of(*lock, scope);
    if (backend.lock == "device") backend.lock.clear();
    backend.probe = command_of(table["probe"].node(), scope);
    backend.environment = environment_of(table["env"].node(), scope);
    if (const toml::node* gres = table["gres"].node()) backend.gres = fixed_text(*gres, scope);
    if (const toml::node* nodes = table["constraint"].node()) backend.constraint = fixed_text(*nodes, scope);
    if (const toml::node* options = table["sbatch"].node()) {
      const auto split = [&] {
        return options->is_string() ? base::split_words(text_of(*options)) : texts_of(options);
      };
      backend.sbatch = ledger::bind(at(*options, [&] { return scope.words(split()); }), {});
    }
    add_secrets(backend.environment, backend.probe);
    return scope;
  }

  static Words backends_of(const toml::table& row) {
    const toml::node& id = *row.get("id");
    if (!row.contains("backends")) return id.is_table() ? names_of(&id) : Words{"cpu"};
    Words backends = texts_of(row.get("backends"));
    if (id.is_table() && !std::ranges::is_permutation(names_of(&id), backends)) {
      throw LedgerError(
          id, fmt::format("id needs one text for each of the row's backends: {}", fmt::join(backends, ", ")));
    }
    return backends;
  }

  void add_secrets(const base::Environment& environment, const Words& command) {
    for (const auto& [name, value] : environment) plan_.secrets.add(name, value);
    plan_.secrets.add_from(command);
  }

  /// Nothing is expanded until the size of the whole is known.
  void check_row(const toml::table& row) {
    if (!row.contains("id")) throw LedgerError(row, "the row has no id");
    if (!row.contains("step") || row["step"].as_array()->empty())
      throw LedgerError(row, "the row has no [[row.step]]");
    const Words backends = backends_of(row);
    if (backends.empty()) throw LedgerError(row, "the row has no backend");
    check_backends(ledger_, backends, *row.get(row.contains("backends") ? "backends" : "id"));
    const size_t rows = count_combinations(row.get("matrix"));
    for (const toml::node& step : *row["step"].as_array()) {
      steps_ += backends.size() * count_steps(ledger_, *step.as_table(), rows);
      if (steps_ > kMostSteps)
        throw LedgerError(step,
                          fmt::format("a ledger has at most {} steps over all its entries", kMostSteps));
    }
  }

  void add_row(const toml::table& row) {
    const Words backends = backends_of(row);
    const Variables variables = variables_of(row.get("vars"));
    for (const Combination& combination : combinations_of(row.get("matrix"))) {
      for (const std::string& backend : backends)
        add_entry(row, backend, backend_scope(backend).with(variables).with(combination.variables));
    }
  }

  void add_entry(const toml::table& row, const std::string& backend, const Scope& outer) {
    const toml::node& id = row["id"].is_table() ? *row["id"][backend].node() : *row.get("id");
    Entry entry{fixed_text(id, outer), row.contains("what") ? fixed_text(*row.get("what"), outer) : "",
                backend};
    if (entry.row.empty()) throw LedgerError(id, "the id is empty");
    if (!known_.emplace(entry.row, backend).second) {
      throw LedgerError(id,
                        fmt::format("there is already a row '{}' on {}", base::one_line(entry.row), backend));
    }
    entry.folder = std::filesystem::path(report::file_name(entry.row)) / backend;
    const Variables own = {{"entry_dir", Variable::literal(plan_.out / entry.folder)}};
    const Scope scope = outer.with(own);
    entry.needs = paths_of(row.get("needs"), scope);

    std::set<std::string> needs(entry.needs.begin(), entry.needs.end());
    std::set<std::string> names;
    for (size_t number = 0; const toml::node& step : *row["step"].as_array()) {
      for (PlannedStep& planned : plan_steps(ledger_, *step.as_table(), ++number, backend, scope)) {
        if (!planned.is_included) continue;
        if (!names.insert(planned.step.name).second) {
          throw LedgerError(
              step, fmt::format("another step of this row is named '{}' too; give one a name of its own",
                                planned.step.name));
        }
        if (!settings_.timing && std::holds_alternative<TimingStep>(planned.step.work)) continue;
        for (const std::string& need : planned.needs) {
          if (needs.insert(need).second) entry.needs.push_back(need);
        }
        for (const auto& [key, words] : planned.step.commands()) add_secrets(planned.step.environment, words);
        entry.steps.push_back(std::move(planned.step));
      }
    }
    plan_.entries.push_back(std::move(entry));
  }

  const Ledger& ledger_;
  const PlanSettings& settings_;
  Plan plan_;
  size_t steps_ = 0;
  Variables globals_;
  std::map<std::string, Variables> backend_variables_;
  std::set<std::pair<std::string, std::string>> known_;
};

/// Keeps the entries whose `member` one of `patterns` names. A pattern that names none is a mistake.
void select(std::vector<Entry>& entries, const std::set<std::string>& names, std::string Entry::* member,
            const Words& patterns, const char* what) {
  if (patterns.empty()) return;
  std::set<std::string> chosen;
  for (const std::string& pattern : patterns) {
    Words matched;
    std::ranges::copy_if(names, std::back_inserter(matched), [&](const std::string& name) {
      return names.contains(pattern) ? name == pattern : base::matches_glob(pattern, name);
    });
    if (matched.empty())
      throw Error(fmt::format("the ledger has no {} '{}'; {}", what, pattern,
                              base::suggest(pattern, {names.begin(), names.end()})));
    chosen.insert(matched.begin(), matched.end());
  }
  std::erase_if(entries, [&](const Entry& entry) { return !chosen.contains(entry.*member); });
}

}  // namespace

Plan make_plan(const Ledger& ledger, const PlanSettings& settings) {
  Plan plan = Planner(ledger, settings).plan();
  std::set<std::string> rows;
  std::set<std::string> backends;
  for (const Entry& entry : plan.entries) {
    rows.insert(entry.row);
    backends.insert(entry.backend);
  }
  select(plan.entries, rows, &Entry::row, settings.only_rows, "row");
  select(plan.entries, backends, &Entry::backend, settings.only_backends, "row on the backend");
  return plan;
}

}  // namespace twinproof::ledger

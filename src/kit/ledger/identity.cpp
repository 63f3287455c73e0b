#include "kit/ledger/identity.h"

#include <fmt/format.h>

#include "base/hash.h"
#include "twinproof/version.h"

namespace twinproof::ledger {
namespace {

/// Its length comes first, so that no word can move from one list into the next.
void add_list(Words& parts, const Words& list) {
  parts.push_back(std::to_string(list.size()));
  parts.insert(parts.end(), list.begin(), list.end());
}

Words what_it_asks(const Plan& plan, const Entry& entry, const TimingPolicy& timing) {
  const BackendTable& backend = plan.backends.at(entry.backend);
  Words parts = {
      kVersion, entry.row, entry.backend,
      fmt::format("{} {} {}", timing.repetitions, timing.precision.value_or(0), timing.budget.count())};
  for (const auto& [name, value] : backend.environment) parts.insert(parts.end(), {name, value});
  add_list(parts, backend.probe);
  add_list(parts, entry.needs);
  for (const Step& step : entry.steps) {
    parts.insert(parts.end(), {step.name, step.folder, std::to_string(step.timeout.count())});
    add_list(parts, describe_settings(step));
    for (const auto& [key, words] : step.commands()) {
      parts.emplace_back(key);
      add_list(parts, words);
    }
    for (const auto& [label, pattern] : step.expectations.notes) parts.insert(parts.end(), {label, pattern});
  }
  return parts;
}

}  // namespace

std::string recipe_of(const Plan& plan, const Entry& entry, const RunSettings& settings) {
  const BackendTable& backend = plan.backends.at(entry.backend);
  Words parts = what_it_asks(plan, entry, settings.timing);
  parts.insert(parts.end(), {plan.folder, backend.build, backend.lock});
  if (!settings.baseline.empty())
    parts.push_back(base::hash_listing(settings.baseline / entry.folder) + settings.baseline.string());
  for (const auto& [name, other] : settings.other_builds) parts.push_back(name + other.string());
  return base::hash_text(base::shell_words(parts));
}

std::string fingerprint_of(const Ledger& ledger, PlanSettings planning, const RunSettings& settings) {
  planning.out = PlanSettings{}.out;
  planning.threads = PlanSettings{}.threads;
  planning.job.clear();
  const Plan plan = make_plan(ledger, planning);
  Words parts = {settings.baseline.empty() ? "no baseline" : "a baseline"};
  for (const auto& [name, other] : settings.other_builds) parts.push_back(name);
  for (const Entry& entry : plan.entries) {
    parts.push_back(plan.backends.at(entry.backend).match);
    add_list(parts, what_it_asks(plan, entry, settings.timing));
  }
  const std::string program = base::twinproof_path();
  for (std::string& part : parts)
    part = replaced(replaced(plan.secrets.mask(part), program, "{twinproof}") + '/',
                    plan.folder.string() + '/', "{ledger}/");
  return base::hash_text(base::shell_words(parts));
}

}  // namespace twinproof::ledger

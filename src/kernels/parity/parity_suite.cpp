#include "kernels/parity/parity_suite.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "twinproof/error.h"

namespace twinproof::parity {
namespace {

using report::Verdict;

/// Returns those of `all` that a pattern matches. A pattern that matches none is a mistake.
run::Words matching(const char* kind, run::Words all, const run::Words& patterns) {
  for (const std::string& pattern : patterns) {
    if (std::ranges::none_of(all, [&](const std::string& name) { return base::matches_glob(pattern, name); }))
      throw Error(fmt::format("unknown {} '{}'; {}", kind, pattern, base::suggest(pattern, all)));
  }
  std::erase_if(all, [&](const std::string& name) {
    return std::ranges::none_of(
        patterns, [&](const std::string& pattern) { return base::matches_glob(pattern, name); });
  });
  return all;
}

run::Words kernels_of(video::MetricTable metrics, Selection selection, const GateSettings& settings) {
  if (selection.metrics.empty() && selection.operations.empty()) {
    if (!settings.only_graph) selection.metrics = {"*"};
    if (!settings.only) selection.operations = {"*"};
  }
  if (settings.only && selection.metrics.empty()) throw Error("--fixture is a case of a --metric; name one");
  if (settings.only_graph && selection.operations.empty())
    throw Error("--graph is a case of an --operation; name one");
  run::Words names;
  for (const video::MetricInfo& info : metrics) names.emplace_back(info.name);
  names = matching("metric", names, selection.metrics);
  std::ranges::move(matching("operation", operation_names(), selection.operations),
                    std::back_inserter(names));
  return names;
}

}  // namespace

ParitySuite::ParitySuite(video::MetricTable metrics, const Selection& selection, GateSettings settings,
                         std::vector<devices::Rules> rules)
    : metrics_(metrics),
      settings_(std::move(settings)),
      rules_(std::move(rules)),
      required_(selection.required) {
  const run::Words kernels = kernels_of(metrics, selection, settings_);
  for (const run::Words& names :
       {selection.backends.empty() ? Target::usual_names() : selection.backends, required_}) {
    for (const std::string& name : names) {
      Target::check_name(name);
      if (std::ranges::count(backends_, name) == 0) backends_.push_back(name);
    }
  }
  outline_.root = outline_.home = std::filesystem::current_path();
  outline_.ledger = "the built-in kernels";
  for (const std::string& kernel : kernels) {
    for (const std::string& backend : backends_)
      outline_.entries.push_back(
          {kernel, "it gives the bits of its reference", backend, kernel + "/" + backend});
  }
}

std::string ParitySuite::fingerprint() const {
  run::Words parts = {fmt::format("{} {} {} {}", settings_.cases, settings_.seed, settings_.repeats,
                                  settings_.only_graph.value_or(-1))};
  if (settings_.only)
    parts.push_back(settings_.only->fixture.text() + base::shell_words(settings_.only->options));
  for (const report::EntryResult& entry : outline_.entries) parts.push_back(entry.folder);
  return base::hash_text(base::shell_words(parts));
}

std::string ParitySuite::recipe_of(size_t /*place*/, run::Provenance& provenance) {
  std::string recipe = fingerprint();
  for (const run::Input& input : provenance.own_code()) recipe += input.hash;
  return base::hash_text(recipe);
}

std::shared_ptr<void> ParitySuite::take_turn(const std::string& row, const std::string& backend) const {
  if (context_->interrupt.raised()) throw Error("interrupted");
  context_->observer.working(row, backend, "running");
  return std::make_shared<devices::Turn>(context_->take_turn(locks_.at(backend), row, backend));
}

std::map<std::string, report::BackendRecord> ParitySuite::open(const run::Context& context,
                                                               const std::vector<size_t>& places) {
  context_ = &context;
  places_ = {places.begin(), places.end()};
  std::map<std::string, report::BackendRecord> records;
  for (const size_t place : places) {
    const std::string& name = outline_.entries[place].backend;
    if (records.contains(name)) continue;
    const auto rules = std::ranges::find(rules_, name, &devices::Rules::backend);
    const bool is_gpu = rules != rules_.end() && name != "cpu";
    const devices::Choice choice = is_gpu ? devices::choose(*rules) : devices::Choice{};
    locks_[name] = choice.device && choice.device->is_gpu ? choice.lock : "";
    const devices::Turn turn = context.take_turn(locks_[name], "opening the device", name);
    const Target& target = targets_.try_emplace(name, name, choice.device).first->second;
    if (!target.absent().empty() && std::ranges::count(required_, name) > 0)
      throw Error(fmt::format("{} is required, but cannot run here: {}", name, target.absent()));
    records[name] = {
        .device = run::record_of(choice), .absent = target.absent(), .engine = target.hardware()};
    for (const run::Input& input : context.provenance.own_code()) context.code.saw(input, name, "");
  }
  return records;
}

/// Finds the cells of this entry and of the later ones of the same kernel.
void ParitySuite::run_from(size_t place) {
  const std::string& kernel = outline_.entries[place].row;
  std::vector<size_t> places;
  std::vector<Target> targets;
  for (auto next = places_.find(place); next != places_.end() && outline_.entries[*next].row == kernel;
       ++next) {
    places.push_back(*next);
    targets.push_back(targets_.at(outline_.entries[*next].backend));
  }
  settings_.take_turn = [&](const Target& target) { return take_turn(kernel, target.name()); };
  const auto metric = std::ranges::find(metrics_, kernel, &video::MetricInfo::name);
  const std::vector<Cell> cells =
      metric != metrics_.end() ? run_gate(*metric, targets, settings_) : run_gate(kernel, targets, settings_);
  for (size_t i = 0; i < places.size(); ++i) cells_[places[i]] = cells[i];
}

report::EntryResult ParitySuite::run(size_t place) {
  report::EntryResult result = outline_.entries[place];
  const std::string& absent = targets_.at(result.backend).absent();
  if (absent.empty() && !cells_.contains(place)) run_from(place);
  const Cell& cell = cells_[place];
  if (cell.verdict == Cell::Verdict::kSkipped) {
    result.verdict = Verdict::kSkip;
    result.reason = absent.empty() ? "no fp64" : absent;
    return result;
  }
  result.verdict = cell.verdict == Cell::Verdict::kProven ? Verdict::kPass : Verdict::kFail;
  report::StepResult& step = result.steps.emplace_back(report::StepResult{"cases", result.verdict, true});
  step.cases = cell.cases;
  step.failed_cases = cell.failed_cases;
  step.notes = {fmt::format("{} of {} identical", cell.cases - cell.failed_cases, cell.cases)};
  if (result.verdict == Verdict::kFail) step.problems = {cell.problem};
  result.replay = cell.replay;
  return result;
}

}  // namespace twinproof::parity

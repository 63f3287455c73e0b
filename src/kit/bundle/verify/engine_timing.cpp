#include "kit/bundle/verify/engine_timing.h"

#include <algorithm>

#include "base/hash.h"
#include "base/json.h"
#include "base/machine.h"
#include "kit/timing/floor.h"
#include "kit/timing/rival.h"
#include "kit/timing/statistics.h"

namespace twinproof::bundle {
namespace {

constexpr const char* kStepName = "time";
constexpr size_t kMostSamples = 200;

std::optional<timing::Rival> rival_in(const report::EntryResult& earlier, const report::Timing& now) {
  const auto step = std::ranges::find(earlier.steps, kStepName, &report::StepResult::name);
  if (step == earlier.steps.end() || !step->timing) return std::nullopt;
  timing::Rival rival = timing::stored_rival(*step, now, false);
  if (step->timing->command != now.command) rival.rule_out("it is of another graph");
  return rival;
}

}  // namespace

report::StepResult EngineTiming::step(const Case& loaded, const Tensors& outputs,
                                      const devices::Device* device, std::vector<double> samples,
                                      const std::function<std::vector<double>()>& more) const {
  report::Timing now{.twin = {.samples = std::move(samples)},
                     .load = base::load_average(),
                     .command = base::hash_text(loaded.json->dump()),
                     .device = device != nullptr ? device->name : base::processor_name()};
  const auto rival = baseline && baseline->contains(loaded.test.name)
                         ? rival_in(baseline->at(loaded.test.name), now)
                         : std::nullopt;
  if (max_slowdown && !rival)
    throw Error("the baseline has no time for it, so max_slowdown cannot be checked");
  timing::Judgement judgement;
  for (std::vector<double>& all = now.twin.samples;;) {
    if (all.size() >= timing::kFewestStored) {
      now.twin.estimate = timing::median_estimate_of(all);
      if (rival) judgement = timing::judge(now.twin, *rival, max_slowdown);
      if (!max_slowdown || judgement.is_settled || all.size() >= kMostSamples) break;
    }
    const std::vector<double> added = more();
    if (added.empty()) throw Error("the engine server reported no time when it was asked for one");
    all.insert(all.end(), added.begin(), added.end());
  }

  report::StepResult step{.name = kStepName, .is_check = max_slowdown.has_value()};
  // An engine need not read all of its inputs, but it must write its outputs.
  double bytes = 0;
  for (const auto& [uid, file] : outputs)
    bytes += std::min<double>(file.size(), loaded.graph.tensors.at(uid).elements());
  const bool is_on_a_card = device != nullptr && device->is_gpu;
  const double floor =
      timing::floor_of_a_report(bytes, is_on_a_card, is_on_a_card ? device->rated_bandwidth() : 0);
  if (const double seconds = now.twin.estimate->value; seconds < floor) {
    step.problems = {timing::below_the_floor("it reports", seconds, bytes, floor)};
    return step;
  }
  if (rival) now.changes = {judgement.change};
  if (baseline && !rival) step.notes = {"the baseline has no such timing"};
  step.timing = std::move(now);
  if (max_slowdown && judgement.limit == timing::Judgement::Limit::kUndecided) throw Error(judgement.account);
  if (judgement.limit == timing::Judgement::Limit::kBroken) step.problems = {judgement.account};
  return step;
}

}  // namespace twinproof::bundle

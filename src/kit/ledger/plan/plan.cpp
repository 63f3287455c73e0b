#include "kit/ledger/plan/plan.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/hash.h"
#include "kit/report/formats.h"
#include "kit/report/own_files.h"

namespace twinproof::ledger {
namespace {

void describe(const ParityStep& parity, Words& words) {
  const compare::Reading& reading = parity.of_twin;
  if (reading.format != compare::Format::kJson) words.push_back("compared as " + name_of(reading.format));
  if (reading.type) {
    const auto name = [](const compare::Reading& side) { return numeric::info_of(side.type.value()).name; };
    words.push_back(fmt::format(
        "{}{}{}", name(reading), reading.shape ? " " + compare::bracketed(*reading.shape) : "",
        parity.of_reference.type != reading.type ? fmt::format(" against {}", name(parity.of_reference))
                                                 : ""));
  }
  if (!reading.strides.empty()) words.push_back("strides " + compare::bracketed(reading.strides));
  if (!parity.truth.empty()) {
    words.push_back(fmt::format("within the rounding of {} terms", parity.rounding.terms));
    if (const auto bits = parity.rounding.precision)
      words.push_back(fmt::format("with {} bits of fraction", *bits));
  } else if ((!parity.reference.empty() || parity.repeats_within_tolerance) && parity.rules.keys.empty()) {
    words.push_back("tolerance " + compare::describe(parity.rules.tolerance));
  }
  for (const auto& [key, tolerance] : parity.rules.keys)
    words.push_back(key + (parity.truth.empty() ? " " + compare::describe(tolerance) : ""));
  if (parity.rules.weak_check == compare::WeakCheck::kFail) words.emplace_back("audited");
  if (parity.must_equal_baseline) words.emplace_back("identical to the baseline");
  if (parity.repeat > 1) {
    words.push_back(fmt::format(
        "{} {} times", parity.repeats_within_tolerance ? "within the tolerance" : "the same", parity.repeat));
  }
}

void describe(const RunStep& /*run*/, Words& /*words*/) {}

void describe(const TimingStep& timing, Words& words) {
  if (const auto& counts = timing.counts) {
    words.push_back(fmt::format("per {}, from n = {} and {}", timing.unit, counts->short_run,
                                counts->long_run ? std::to_string(*counts->long_run) : "as many as resolve"));
  }
  if (timing.counts && timing.counts->auto_seconds != Counts{}.auto_seconds)
    words.push_back(fmt::format("the long run adds {:g} s", timing.counts->auto_seconds));
  if (const auto& clock = timing.own_clock)
    words.push_back(fmt::format("the {} is at {}", clock->is_rate ? "rate" : "time", clock->pointer));
  if (timing.bytes) words.push_back(fmt::format("it moves {} bytes", *timing.bytes));
  if (!timing.counted.empty()) words.push_back("n is at " + timing.counted);
  if (timing.max_slowdown) words.push_back(fmt::format("at most {:g}% slower", 100 * *timing.max_slowdown));
}

}  // namespace

const Words& Step::command() const {
  if (const auto* parity = std::get_if<ParityStep>(&work)) return parity->twin;
  if (const auto* run = std::get_if<RunStep>(&work)) return run->command;
  return std::get<TimingStep>(work).command;
}

std::vector<std::pair<const char*, Words>> Step::commands() const {
  const auto* parity = std::get_if<ParityStep>(&work);
  const auto* timing = std::get_if<TimingStep>(&work);
  std::vector<std::pair<const char*, Words>> all = {
      {"make", make_fixture},
      {"reference", parity != nullptr ? parity->reference : Words{}},
      {"truth", parity != nullptr ? parity->truth : Words{}},
      {parity != nullptr   ? "twin"
       : timing != nullptr ? "time"
                           : "run",
       command()},
      {"against", timing != nullptr ? timing->against : Words{}},
      {"cleanup", cleanup}};
  std::erase_if(all, [](const auto& named) { return named.second.empty(); });
  return all;
}

base::Command Plan::command(const Entry& entry, const Step& step, const Words& words,
                            const std::map<Late, std::string>& values) const {
  base::Command bound{ledger::bind(words, values), {}, folder};
  if (!step.folder.empty()) bound.folder /= ledger::bind(step.folder, values);
  for (const base::Environment* given : {&backends.at(entry.backend).environment, &step.environment}) {
    for (const auto& [name, value] : *given) bound.environment[name] = ledger::bind(value, values);
  }
  return bound;
}

std::filesystem::path PlanSettings::build_of(const std::string& backend, const Ledger& ledger) const {
  if (builds.contains(backend)) return builds.at(backend);
  return builds.contains("") ? builds.at("") : ledger.folder() / "build";
}

bool names_build(const base::Environment& environment) {
  return std::ranges::any_of(environment, [](const auto& item) { return uses({item.second}, Late::kBuild); });
}

Words describe_settings(const Step& step) {
  Words words;
  std::visit([&](const auto& work) { describe(work, words); }, step.work);
  for (const std::string& text : step.expectations.stderr_lacks)
    words.push_back(fmt::format("stderr lacks '{}'", text));
  for (const auto& [pointer, value] : step.expectations.output_has)
    words.push_back(fmt::format("{} has {}", pointer, value));
  for (const auto& [name, value] : step.environment) words.push_back(fmt::format("with {}={}", name, value));
  if (const auto* run = std::get_if<RunStep>(&step.work); run != nullptr && !run->failures.empty())
    words.push_back(fmt::format("fails with {}", fmt::join(run->failures, " or ")));
  if (step.lock != "device") words.push_back(step.lock == "none" ? "no lock" : "under " + step.lock);
  return ledger::bind(words, {});
}

}  // namespace twinproof::ledger

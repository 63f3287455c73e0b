#include "kit/prove/prover.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "kit/prove/call_probes.h"
#include "kit/timing/sampling.h"

namespace twinproof::proof {
namespace {

/// Even fp8 rounds by less than this share of a value.
constexpr double kWeakShare = 0.08;

void check_probe_names(const ProofOptions& options) {
  std::vector<std::string> valid(kProbeNames.begin(), kProbeNames.end());
  for (const auto* names : {&options.without, &options.only}) {
    if (names == &options.only) valid.emplace_back(kGivenProbe);
    for (const std::string& name : *names) {
      if (std::ranges::count(valid, name) == 0)
        throw Error(fmt::format("there is no probe '{}'; {}", name, base::suggest(name, valid)));
    }
  }
}

bool is_wanted(const ProofOptions& options, const std::string& probe) {
  if (probe == "alignment" && std::ranges::count(options.without, "layouts") > 0) return false;
  return std::ranges::count(options.without, probe) == 0 &&
         (options.only.empty() || std::ranges::count(options.only, probe) > 0);
}

void note_what_was_left_out(Trial& trial, const ProofOptions& options, const Refusals& refusals) {
  for (const auto& [reason, cases] : refusals)
    trial.note(fmt::format("the twin refuses {} ({})", fmt::join(cases, "; "), reason));
  if (trial.account().explained_share > kWeakShare)
    trial.note(
        "the reference is far from the truth, so this proof is weak; a reference that computes in fp32 "
        "inside makes a stronger one");
  std::vector<std::string_view> left_out;
  std::vector<std::string_view> impossible;
  for (const std::string_view name : kProbeNames) {
    if (std::ranges::count(trial.account().probes, name) == 0)
      (is_wanted(options, std::string(name)) ? impossible : left_out).push_back(name);
  }
  if (!left_out.empty()) trial.note(fmt::format("left out on request: {}", fmt::join(left_out, ", ")));
  if (!impossible.empty())
    trial.note(fmt::format("not possible with these arguments: {}", fmt::join(impossible, ", ")));
}

void run_probes(Trial& trial, const ProofOptions& options) {
  const auto begins = [&](const std::string& probe, const std::string& what = "") {
    trial.begin(probe, what);
    return is_wanted(options, probe);
  };
  trial.given_values();
  if (begins("new values")) trial.new_values();
  for (const ValueProbe& probe : value_probes(*trial.setting())) {
    if (begins(probe.name, probe.what)) trial.other_values(probe);
  }
  if (begins("repeats")) probe_repeats(trial, options.is_deterministic);
  Refusals refusals;
  if (trial.workshop().subject().has_views()) {
    if (begins("guards")) probe_guards(trial, refusals);
    if (begins("layouts")) probe_layouts(trial, refusals);
    if (begins("alignment")) probe_alignment(trial, refusals);  // It is last, since it may spoil the device.
  }
  trial.require_sight();
  note_what_was_left_out(trial, options, refusals);
}

}  // namespace

Account prove(Subject& subject, const passes::Places& places, const Meters& meters,
              std::span<const Argument> arguments, const ProofOptions& options) {
  check_probe_names(options);
  compare::precision_named(options.precision);
  if (options.timing) timing::check(*options.timing);
  if (options.is_deterministic && !is_wanted(options, "repeats"))
    throw Error("deterministic needs the probe 'repeats'");
  const Workshop workshop(subject, places, arguments, options.seed);
  Trial trial(workshop, options);
  try {
    run_probes(trial, options);
    if (options.timing) probe_timed_calls(trial, meters, options);
  } catch (const Disproof&) {  // NOLINT(bugprone-empty-catch): the account is complete.
  } catch (const CallFailed& failure) {
    throw Error(fmt::format(
        "the probe '{}' could not be judged: {}{}", trial.probe(), failure.what(),
        failure.is_out_of_memory() ? "" : "; list arguments that must keep their values in `fixed`"));
  }
  if (const auto tiling = trial.setting() ? trial.setting()->tiles.note() : std::nullopt) trial.note(*tiling);
  return std::move(trial.account());
}

}  // namespace twinproof::proof

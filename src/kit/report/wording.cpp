#include "kit/report/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace twinproof::report {
namespace {

std::string describe(const Series& series, const std::string& unit) {
  const std::string per = series.counts.empty() ? "" : "/" + unit;
  if (!series.estimate) {
    constexpr size_t kMostShown = 10;
    std::vector<std::string> samples(std::min(series.samples.size(), kMostShown));
    std::transform(series.samples.begin(), series.samples.begin() + std::ssize(samples), samples.begin(),
                   duration);
    if (series.samples.size() > kMostShown) samples.emplace_back("…");
    return fmt::format("unresolved: {}{}", series.unresolved,
                       samples.empty() ? "" : fmt::format(" (samples: {}{})", fmt::join(samples, ", "), per));
  }
  const auto& [value, low, high] = *series.estimate;
  return duration(value) + per +
         (low && high ? fmt::format(" ±{:.0f}%", 50 * (*high - *low) / value) : " (one sample)");
}

std::string describe(const Change& change) {
  std::string text = fmt::format("against {}: {}", change.against, name_of(change.kind));
  if (change.ratio && change.ratio->low && change.ratio->high) {
    const auto percent = [](double ratio) { return fmt::format("{:+.1f}%", 100 * (ratio - 1)); };
    text += fmt::format(", time {} ({} to {})", percent(change.ratio->value), percent(*change.ratio->low),
                        percent(*change.ratio->high));
  }
  return change.unresolved.empty() ? text : text + ", since " + change.unresolved;
}

std::string describe(const BackendRecord& backend) {
  std::string text = backend.engine.empty() ? "build " + backend.build : backend.engine;
  if (!backend.absent.empty()) text += "; absent: " + backend.absent;
  if (const auto& device = backend.device) {
    text += fmt::format("; device {}: {}", device->id, device->name);
    if (!device->uuid.empty()) text += ", " + device->uuid;
    if (!device->driver.empty()) text += ", driver " + device->driver;
    text += "; lock " + device->lock;
  }
  return text;
}

/// Comparisons that found no difference at all are told together, in one line.
void add_comparisons(const EntryResult& entry, std::vector<std::string>& lines) {
  compare::Comparison identical;
  size_t as_baseline = 0;
  for (const StepResult& step : entry.steps) {
    if (step.comparison && step.comparison->identical()) {
      identical.compared += step.comparison->compared;
      identical.special += step.comparison->special;
    } else if (step.comparison && step.comparison->passed()) {
      lines.push_back(step.name + ": " + step.comparison->summary());
    } else if (step.comparison && step.comparison->rejected > 0) {
      const compare::KeyDifference& first = step.comparison->differences.front();
      if (!first.remedy().empty())
        lines.push_back(fmt::format("{}: {}: {}", step.name, first.key, first.remedy()));
    }
    for (const auto& [output, comparison] : step.against_baseline)
      as_baseline += comparison.identical() ? 1 : 0;
  }
  if (identical.compared > 0) lines.push_back(identical.summary());
  if (as_baseline > 0) lines.push_back(base::counted(as_baseline, "output") + " identical to the baseline");
}

}  // namespace

std::string three_digits(double value) {
  const int decimals = value == 0 ? 0 : 2 - static_cast<int>(std::floor(std::log10(std::abs(value))));
  return fmt::format("{:.{}f}", value, std::clamp(decimals, 0, 12));
}

std::string duration(double seconds) {
  if (seconds == 0 || std::abs(seconds) >= 1e-4) return three_digits(seconds * 1e3) + " ms";
  return std::abs(seconds) < 1e-6 ? three_digits(seconds * 1e9) + " ns" : three_digits(seconds * 1e6) + " µs";
}

std::string quantity(double value, std::string_view unit) {
  constexpr std::array kPrefixes = {"", "k", "M", "G", "T", "P"};
  size_t step = 0;
  for (; value >= 999.5 && step + 1 < kPrefixes.size(); ++step) value /= 1000;
  return fmt::format("{} {}{}", three_digits(value), kPrefixes.at(step), unit);
}

std::string describe(const Timing& timing) {
  std::string text = describe(timing.twin, timing.unit);
  if (timing.against && timing.against->estimate && timing.twin.estimate) {
    std::string speedup = three_digits(timing.against->estimate->value / timing.twin.estimate->value) + "x";
    if (timing.call && timing.call->speedup) {
      const auto& [value, low, high] = *timing.call->speedup;
      speedup = fmt::format("{}x ({} to {}, {})", three_digits(value), three_digits(low.value_or(0)),
                            three_digits(high.value_or(0)), name_of(timing.call->verdict));
    }
    text += fmt::format(", speed-up {} over {}", speedup, describe(*timing.against, timing.unit));
  } else if (timing.against) {
    text += ", against " + describe(*timing.against, timing.unit);
  }
  for (const Change& change : timing.changes) text += "; " + describe(change);
  return text;
}

std::string rates_of(const Timing& timing) {
  if (!timing.call || !timing.twin.estimate) return "";
  std::vector<std::string> rates;
  const auto add = [&](double amount, double limit, const char* unit) {
    const double rate = amount / timing.twin.estimate->value;
    if (amount == 0) return;
    rates.push_back(quantity(rate, unit));
    if (limit > 0) rates.back() += fmt::format(" ({:.0f}% of {})", 100 * rate / limit, quantity(limit, unit));
  };
  add(timing.call->bytes, timing.call->bandwidth, "B/s");
  add(timing.call->flops, timing.call->arithmetic, "FLOP/s");
  return fmt::to_string(fmt::join(rates, ", "));
}

std::vector<std::string> call_details(const Timing& timing) {
  constexpr size_t kMostKernels = 8;
  constexpr size_t kLongestName = 110;
  if (!timing.call) return {};
  const CallTiming& call = *timing.call;
  std::vector<std::string> lines = {fmt::format("{} by {} on {}, with {} caches.",
                                                base::counted(timing.twin.samples.size(), "sample"),
                                                call.method, timing.device, call.is_cold ? "cold" : "warm")};
  if (const std::string rates = rates_of(timing); !rates.empty())
    lines.push_back("The twin reaches " + rates + ".");
  const auto add = [&](const char* who, const CallCost& cost) {
    if (call.method == "wall time") return;
    lines.push_back(fmt::format("The {} costs the host {}, and is complete after {}{}.", who,
                                duration(cost.host_seconds), duration(cost.elapsed_seconds),
                                cost.hertz > 0 ? "; the clock ran at " + quantity(cost.hertz, "Hz") : ""));
    for (const KernelTime& kernel :
         std::span(cost.kernels).first(std::min(cost.kernels.size(), kMostKernels))) {
      lines.push_back(fmt::format(
          "  {}{}  {}{}", duration(kernel.seconds),
          kernel.launches == 1 ? "" : fmt::format(" in {:.3g} launches", kernel.launches),
          base::one_line(kernel.name.substr(0, kLongestName)), kernel.name.size() > kLongestName ? "…" : ""));
    }
    if (cost.kernels.size() > kMostKernels)
      lines.push_back("  and " + base::counted(cost.kernels.size() - kMostKernels, "shorter kernel"));
  };
  add("twin", call.twin);
  if (timing.against) add("reference", call.against);
  return lines;
}

std::vector<std::string> details(const EntryResult& entry) {
  std::vector<std::string> lines;
  if (!entry.reason.empty()) lines.push_back(entry.reason);
  for (const StepResult& step : entry.steps) {
    for (const std::string& problem : step.problems) lines.push_back(step.name + ": " + problem);
  }
  add_comparisons(entry, lines);
  for (const StepResult& step : entry.steps) {
    if (step.timing) lines.push_back(step.name + ": " + describe(*step.timing));
    for (const std::string& note : step.notes) lines.push_back(step.name + ": " + note);
  }
  if (entry.reused) lines.push_back("kept from the run of " + entry.time);
  for (std::string& line : lines) line = base::one_line(line);
  return lines;
}

std::string notes(const EntryResult& entry) { return fmt::to_string(fmt::join(details(entry), "; ")); }

std::string last_line(const RunResult& run) {
  if (const size_t planned = run.count(Verdict::kDryRun); planned > 0) {
    return fmt::format("Dry run of {} {}: nothing was run, so nothing was proved.", planned,
                       planned == 1 ? "entry" : "entries");
  }
  std::string line =
      fmt::format("{} passed, {} failed", run.count(Verdict::kPass), run.count(Verdict::kFail));
  if (const size_t errors = run.count(Verdict::kError); errors > 0)
    line += ", " + base::counted(errors, "error");
  line += fmt::format(", {} skipped", run.count(Verdict::kSkip));
  if (const auto& shard = run.shard) {
    line += fmt::format(" in shard {}/{} ({} of {} entries)", shard->index, shard->count, run.entries.size(),
                        shard->all_entries);
  }
  if (run.interrupted) line += "; interrupted";
  if (run.has_checked()) return line;
  const bool needs_leave = run.is_empty_handed() && !run.allows_unchecked && run.count(Verdict::kError) == 0;
  return line + ": nothing was proved" + (needs_leave ? " (exit 2; --allow-unchecked accepts that)" : "");
}

Excerpt excerpt(const RunResult& run) {
  constexpr size_t kMostListed = 30;  // This limits the entries of each verdict, and the reasons.
  if (!run.abridged) return {run.entries};
  Excerpt part;
  std::map<Verdict, size_t> counts;
  std::map<std::string, size_t> skips;  // The key is the reason.
  for (const EntryResult& entry : run.entries) {
    const bool is_wrong = entry.verdict == Verdict::kFail || entry.verdict == Verdict::kError;
    if (is_wrong && ++counts[entry.verdict] <= kMostListed) part.entries.push_back(entry);
    if (entry.verdict == Verdict::kSkip) ++skips[notes(entry)];
  }
  std::multimap<size_t, std::string, std::greater<>> by_count;
  for (const auto& [reason, count] : skips) by_count.emplace(count, reason);
  for (const auto& [count, reason] : by_count) {
    if (part.rest.size() < kMostListed) part.rest.push_back(fmt::format("{} skipped: {}", count, reason));
  }
  part.rest.push_back(fmt::format("Not listed here: {} of {} results. summary.tsv has every one.",
                                  run.entries.size() - part.entries.size(), run.entries.size()));
  return part;
}

std::vector<std::pair<std::string, std::string>> host_facts(const RunResult& run) {
  const HostRecord& host = run.host;
  std::vector<std::pair<std::string, std::string>> facts = {
      {"time", host.time},
      {"commit",
       host.commit.empty() ? "none" : host.commit + (host.dirty ? ", with uncommitted changes" : "")},
      {"host", fmt::format("{}, {}, {}", host.name, host.processor, base::counted(host.cores, "core"))},
      {"load", fmt::format("{:.2f}", host.load)},
      {"twinproof", host.twinproof},
      {host.bundles.empty() ? "ledger" : "bundles", host.ledger + host.bundles},
      {"command", host.command},
  };
  if (const auto& shard = run.shard)
    facts.emplace_back("shard",
                       fmt::format("{}/{} of plan {}", shard->index, shard->count, shard->fingerprint));
  if (run.machines.empty()) {
    for (const auto& [name, backend] : host.backends) facts.emplace_back(name, describe(backend));
  }
  for (const HostRecord& machine : run.machines) {
    for (const auto& [name, backend] : machine.backends) {
      facts.emplace_back(name, fmt::format("on {} ({}, {}): {}", machine.place(), machine.processor,
                                           base::counted(machine.cores, "core"), describe(backend)));
    }
  }
  if (!run.baseline.empty()) facts.emplace_back("baseline", run.baseline);
  for (const std::string& change : run.since_baseline) facts.emplace_back("since the baseline", change);
  for (auto& [label, value] : facts) value = base::one_line(value);
  return facts;
}

}  // namespace twinproof::report

#include "kit/prove/account.h"

#include <fmt/format.h>

#include "base/text.h"

namespace twinproof::proof {

std::string Account::text(uint64_t seed) const {
  std::vector<std::string> lines;
  if (comparison.passed()) {
    lines.push_back(fmt::format(
        "Proved: the error is {:.2f} times what rounding explains, which is {:.2g} of a typical value.",
        comparison.times_rounding.value_or(0), explained_share));
    lines.push_back(fmt::format("{} of the twin, with {} each: {}.", base::counted(calls, "call"),
                                base::counted(comparison.compared, "value"), fmt::join(probes, ", ")));
  } else {
    const bool has_values = comparison.faults.empty();
    const compare::KeyDifference* difference = has_values ? &comparison.differences.front() : nullptr;
    lines.push_back(fmt::format("Disproved: {}.", has_values ? difference->key + " " + difference->finding
                                                             : comparison.faults.front()));
    lines.push_back(
        fmt::format("Probe: {}{}.", failed_probe, failed_with.empty() ? "" : ", with " + failed_with));
    if (has_values) {
      for (const compare::Pattern& pattern : difference->patterns)
        lines.push_back("Found: " + pattern.text + ".");
      lines.push_back(fmt::format("Worst at {}: twin {}, truth {}.", difference->worst.where,
                                  difference->worst.actual, difference->worst.expected));
    }
    lines.push_back(failed_probe == kTimedProbe
                        ? "Replay: time the same arguments again."
                        : fmt::format(R"(Replay: prove the same arguments with seed={}, only=["{}"].)", seed,
                                      failed_probe));
  }
  for (const std::string& note : comparison.warnings) lines.push_back("Note: " + note + ".");
  return fmt::to_string(fmt::join(lines, "\n"));
}

}  // namespace twinproof::proof

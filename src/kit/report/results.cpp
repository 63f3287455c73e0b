#include "kit/report/results.h"

#include <algorithm>
#include <array>

namespace twinproof::report {

std::string_view name_of(Verdict verdict) {
  return std::array{"PASS", "FAIL", "ERROR", "SKIP", "DRY-RUN"}.at(static_cast<size_t>(verdict));
}

std::string_view name_of(Change::Kind kind) {
  return std::array{"unresolved", "same", "faster", "slower"}.at(static_cast<size_t>(kind));
}

size_t RunResult::count(Verdict verdict) const {
  return std::ranges::count(entries, verdict, &EntryResult::verdict);
}

bool RunResult::has_checked() const {
  return std::ranges::any_of(entries, [](const EntryResult& entry) {
    return entry.verdict == Verdict::kFail ||
           (entry.verdict == Verdict::kPass && std::ranges::any_of(entry.steps, &StepResult::is_check));
  });
}

bool RunResult::is_empty_handed() const {
  const auto is_timed = [](const EntryResult& entry) {
    return std::ranges::any_of(entry.steps, [](const StepResult& step) { return step.timing.has_value(); });
  };
  return !shard && count(Verdict::kDryRun) == 0 && !has_checked() && std::ranges::none_of(entries, is_timed);
}

int RunResult::exit_code() const {
  if (interrupted || count(Verdict::kError) > 0 || (is_empty_handed() && !allows_unchecked)) return 2;
  return count(Verdict::kFail) > 0 ? 1 : 0;
}

}  // namespace twinproof::report

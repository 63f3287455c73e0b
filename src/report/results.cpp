#include "report/results.h"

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

int RunResult::exit_code() const {
  if (interrupted || count(Verdict::kError) > 0) return 2;
  return count(Verdict::kFail) > 0 ? 1 : 0;
}

}  // namespace twinproof::report

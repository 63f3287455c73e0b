#include "kit/compare/judge/worth.h"

#include <algorithm>
#include <array>
#include <string>

#include "base/ascii.h"

namespace twinproof::compare {

Worth worth_of(std::string_view name, bool is_lone_integer_or_text) {
  constexpr std::array kBookkeeping = {"fps",          "version",   "frame",   "framenum",
                                       "elapsed",      "timestamp", "backend", "device",
                                       "backend_used", "dtype",     "shape",   "seed"};
  if (std::ranges::count(kBookkeeping, base::lower_case(name)) > 0) return Worth::kBookkeeping;
  // Two programs that report the same error have not agreed on a result.
  constexpr std::array kExcuses = {"error", "message", "status"};
  if (is_lone_integer_or_text && std::ranges::count(kExcuses, base::lower_case(name)) > 0)
    return Worth::kBookkeeping;
  return is_lone_integer_or_text ? Worth::kLabel : Worth::kResult;
}

bool is_rightly_empty(std::string_view name) {
  constexpr std::array kComplaints = {"errors", "warnings", "failures", "notes"};
  return std::ranges::count(kComplaints, base::lower_case(name)) > 0;
}

bool is_rightly_infinite(std::string_view name) {
  const std::string plain = base::lower_case(name);
  return plain.find("snr") != std::string::npos || plain.starts_with("ciede") || plain.ends_with("_db");
}

}  // namespace twinproof::compare

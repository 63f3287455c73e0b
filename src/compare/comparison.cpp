#include "compare/comparison.h"

#include <fmt/format.h>

#include <algorithm>

#include "host/text.h"

namespace twinproof::compare {
namespace {

bool is_rejected(const KeyDifference& difference) { return difference.rejected > 0; }

std::string describe(const KeyDifference& d) {
  const std::string largest =
      d.largest_error > 0 ? fmt::format("; largest error {:.3g} at {}", d.largest_error, d.worst.where) : "";
  if (!is_rejected(d)) return fmt::format("{}: within {}{}", d.key, d.tolerance, largest);
  return fmt::format("{}: {} of {} {}, first at {}: {} for {}{}", d.key, d.rejected, d.compared,
                     d.tolerance == "exact" ? "differ" : "beyond " + d.tolerance, d.first.where,
                     d.first.actual, d.first.expected, d.compared > 1 ? largest : "");
}

}  // namespace

bool Comparison::passed() const { return faults.empty() && std::ranges::none_of(differences, is_rejected); }

std::vector<std::string> Comparison::lines() const {
  std::vector<std::string> lines = faults;
  for (const KeyDifference& difference : differences) lines.push_back(describe(difference));
  return lines;
}

std::string Comparison::summary() const {
  if (!passed()) {
    const size_t more = faults.size() + std::ranges::count_if(differences, is_rejected) - 1;
    return lines().front() + (more > 0 ? fmt::format(" (and {} more)", more) : "");
  }
  const std::string apart = special > 0 ? fmt::format(", and {} null or not finite", special) : "";
  if (identical()) return fmt::format("{} identical{}", host::counted(compared, "value"), apart);
  const KeyDifference& worst = *std::ranges::max_element(differences, {}, &KeyDifference::largest_error);
  return fmt::format("{} within tolerance{}; largest error {:.3g} in {} ({})",
                     host::counted(compared, "value"), apart, worst.largest_error, worst.key,
                     worst.tolerance);
}

}  // namespace twinproof::compare

// These tell from a value's name how much its agreement proves.
#pragma once

#include <cstdint>
#include <string_view>

namespace twinproof::compare {

enum class Worth : uint8_t {
  kBookkeeping,  // It describes the run, as `fps` does.
  kLabel,        // A lone integer or text is a result, but beside an empty list it only describes that.
  kResult,
};

Worth worth_of(std::string_view name, bool is_lone_integer_or_text);

/// Returns whether a list of this name is empty when all is well, as `errors` is.
bool is_rightly_empty(std::string_view name);

/// Returns whether a score of this name is in decibels, and so infinite for a perfect copy.
bool is_rightly_infinite(std::string_view name);

}  // namespace twinproof::compare

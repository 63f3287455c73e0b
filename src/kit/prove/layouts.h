// Other ways to lay an argument out in memory, and bands of poison around an array.
#pragma once

#include <deque>

#include "kit/prove/workshop.h"

namespace twinproof::proof {

struct Layout {
  /// It completes "with x …".
  std::string what;
  Blank blank;
};

/// Returns the layouts with other strides than the argument's own.
std::vector<Layout> layouts_of(const Argument& argument);

/// Returns the packed layout that starts one element into its allocation.
Blank unaligned(const Argument& argument);

/// An array between two bands, of which every byte is poison.
class Guarded {
 public:
  /// Without `values`, its elements are poison too.
  Guarded(const Workshop& workshop, std::string name, Blank blank, const TensorView* values, uint8_t poison);

  const Array& array() const { return array_; }
  /// Says which band was written to, if one was.
  std::optional<std::string> breach(const Workshop& workshop) const;

 private:
  std::string name_;
  Blank blank_;
  int64_t band_;
  uint8_t poison_;
  Array array_;
};

/// Returns a call of the twin that adds each array which it allocates to `guarded`.
Call guarded_call(const Workshop& workshop, std::deque<Guarded>& guarded, uint8_t poison);

}  // namespace twinproof::proof

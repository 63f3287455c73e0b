// This reads Python's pickles, protocols 2 to 5, as inert data: a call is recorded, and never made.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace twinproof::compare {

constexpr size_t kMostPickledValues = size_t{1} << 22;

/// Values may be shared, and may contain themselves.
struct Pickled {
  enum Kind : uint8_t {
    kNone,
    kBool,        // `integer` has the value.
    kInteger,     // `integer` has the value.
    kLong,        // `text` has the little-endian bytes of an integer beyond int64.
    kFloat,       // `real` has the value.
    kText,        // `text` has the value.
    kByteString,  // `text` has the value.
    kTuple,       // `items` has the elements.
    kList,        // `items` has the elements.
    kDict,        // `items` has keys and values alternately.
    kSet,         // `items` has the elements.
    kGlobal,      // `text` is the module, and `target` has the name.
    kCall,        // `target` is called with `arguments`, and then given `items`.
    kInstance,    // This is like kCall, where `target` is a class.
    kPersistent,  // `arguments` refer to something outside the pickle.
  };

  Kind kind = kNone;
  bool has_state = false;  // Attributes were set on it.
  int64_t integer = 0;
  double real = 0;
  std::string_view text;
  const Pickled* target = nullptr;
  const Pickled* arguments = nullptr;
  std::vector<const Pickled*> items;

  /// Returns "module.name" of a global, or of the one that is called, and an empty text for anything else.
  std::string name() const;
};

class Pickle {
 public:
  /// Reads one pickle off the front of `bytes`, which must outlive this.
  explicit Pickle(std::string_view& bytes);
  Pickle(const Pickle&) = delete;
  Pickle& operator=(const Pickle&) = delete;

  const Pickled& root() const { return *root_; }
  const std::deque<Pickled>& values() const { return values_; }

 private:
  std::deque<Pickled> values_;
  const Pickled* root_;
};

}  // namespace twinproof::compare

#pragma once

#include <map>

#include "kit/compare/judge/judge.h"
#include "kit/compare/read/tree.h"

namespace twinproof::compare {

/// Pairs of JSON leaves that are judged together, as two tensors: a metric over the frames, or the elements
/// of nested lists.
class LeafSeries {
 public:
  /// Pairs that fit the same two element types get the same kind. Almost all fit doubles, and get 0.
  static int kind_of(const Json& expected, const Json& actual);

  /// `lengths` are those of the lists around the pair; `where` is only called if the two differ.
  void add(const Json& expected, const Json& actual, const Shape& lengths,
           const std::function<std::string()>& where);

  /// Sets the tensors and `describe`, which last as long as this does. Nothing can be added afterwards.
  void fill(Judge::Series& series);

 private:
  struct Side {
    std::vector<uint64_t> words;
    ElementType type = ElementType::kFp64;
  };

  struct Differing {
    std::string where;
    const Json* expected;
    const Json* actual;
  };

  std::array<Side, 2> sides_;
  bool are_small_integers_ = true;
  Shape shape_;
  bool is_ragged_ = false;
  std::map<int64_t, Differing> differing_;
};

}  // namespace twinproof::compare

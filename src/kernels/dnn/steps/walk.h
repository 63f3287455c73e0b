// A loop nest as a value: for each of its points, an offset into each operand.
#pragma once

#include <algorithm>
#include <array>

#include "graph/graph.h"
#include "numeric/integer.h"
#include "numeric/rolled.h"
#include "twinproof/error.h"

namespace twinproof::dnn {

template <int kOperands>
using Offsets = std::array<int64_t, size_t{kOperands}>;

template <int kOperands>
class Walk {
 public:
  /// Adds an innermost loop. Loops that continue one another become one.
  Walk& then(int64_t size, const Offsets<kOperands>& strides) {
    count_ *= size;
    if (size <= 1) return *this;
    bool continues = rank_ > 0;
    for (int i = 0; i < kOperands; ++i) continues = continues && loops_[0].strides[i] == size * strides[i];
    if (continues) {
      loops_[0] = {loops_[0].size * size, strides};
      return *this;
    }
    if (rank_ == graph::kHighestRank) throw Error("an operation needs more than 8 nested loops");
    for (int i = rank_++; i > 0; --i) loops_[i] = loops_[i - 1];
    loops_[0] = {size, strides};
    return *this;
  }

  /// With its operands in the opposite order.
  Walk exchanged() const {
    Walk other = *this;
    for (Loop& loop : other.loops_) std::reverse(loop.strides.begin(), loop.strides.end());
    return other;
  }

  TP_HOST_DEVICE int64_t count() const { return count_; }
  TP_HOST_DEVICE int64_t inner_stride(int operand) const { return loops_[0].strides[operand]; }
  bool is_one_loop() const { return rank_ <= 1; }
  bool has_even_strides(int operand) const {
    return std::ranges::all_of(loops_, [&](const Loop& loop) { return loop.strides[operand] % 2 == 0; });
  }
  /// Whether every offset is the point's number.
  bool is_packed() const { return rank_ == 1 && std::ranges::count(loops_[0].strides, 1) == kOperands; }
  /// Counts the points from this one to the end of the innermost loop.
  TP_HOST_DEVICE int64_t left_in_run(int64_t point) const { return loops_[0].size - point % loops_[0].size; }

  TP_HOST_DEVICE Offsets<kOperands> at(int64_t point) const {
    Offsets<kOperands> offsets{};
    TP_ROLLED
    for (int loop = 0; loop < rank_; ++loop) {
      const int64_t outer = loop + 1 < rank_ ? point / loops_[loop].size : 0;
      const int64_t position = point - outer * loops_[loop].size;
      for (int i = 0; i < kOperands; ++i) offsets[i] += position * loops_[loop].strides[i];
      point = outer;
    }
    return offsets;
  }

  /// Calls `body` with the offsets of each point from `first` up to `end`, dividing only once for each run of
  /// the innermost loop.
  template <class Body>
  TP_HOST_DEVICE void visit(int64_t first, int64_t end, Body&& body) const {
    const Loop inner = loops_[0];
    while (first < end) {
      Offsets<kOperands> offsets = at(first);
      const int64_t end_of_run = first - first % inner.size + inner.size;
      for (const int64_t stop = end_of_run < end ? end_of_run : end; first < stop; ++first) {
        body(offsets);
        for (int i = 0; i < kOperands; ++i) offsets[i] += inner.strides[i];
      }
    }
  }

 private:
  struct Loop {
    int64_t size = 1;
    Offsets<kOperands> strides{};
  };

  Loop loops_[graph::kHighestRank];  // the innermost first
  int rank_ = 0;
  int64_t count_ = 1;
};

}  // namespace twinproof::dnn

// Both passes of attention make its scores one slab at a time: a few query rows of a few heads, against the
// keys that those rows keep.
#pragma once

#include "kernels/dnn/ops/operations.h"

namespace twinproof::dnn {

enum AttentionAxis : uint8_t { kBatch, kHead, kRow, kColumn };

struct Slab {
  struct Range {
    int64_t first;
    int64_t count;
  };

  /// These run along the axes of the scores.
  std::array<Range, 4> ranges;
  /// The heads of q.
  int64_t heads;
  /// The batch has no key, and the slab's one column is not kept.
  bool is_keyless = false;

  Dims dims() const;
  /// Its part of an array like q. An axis of 1 is left as it is, here and in `of_scores`.
  Array of_queries(const Array& array) const;
  Array of_scores(const Array& array) const;
  /// Its part of an array like k, which may have fewer heads.
  Array of_keys(const Array& array) const;
  /// That part of k or v to read, which is zeros if it is keyless.
  Array read_keys(const Array& array) const;
};

class AttentionScores {
 public:
  /// Throws if a length is out of range.
  AttentionScores(const graph::Attention& attention, const Ports& ports);

  /// Each batch's number of keys.
  const Dims& keys() const { return keys_; }
  /// A packed array of the scores' shape, but with this many columns.
  Array per_query(int64_t columns, double value) const;

  /// Rows beyond a batch's length are in no slab.
  void for_each(const std::function<void(const Slab&)>& use) const;
  /// A slab's packed scores, which the next call overwrites. A key that is not kept has −∞.
  Array of(const Slab& slab, const Array& q, const Array& k) const;

  /// What a step needs to make those scores itself, which saves a pass over them.
  struct Unscored {
    Array products;
    Array mask;
    Array key_less_query;
    Scoring scoring;
  };
  Unscored unscored(const Slab& slab, const Array& q, const Array& k) const;

  Dims largest_slab() const;

 private:
  Slab::Range keys_kept_by(Slab::Range rows, int64_t batch) const;
  int64_t diagonal_of(int64_t batch) const;
  Unscored products_of(const Slab& slab, const Array& q, const Array& k) const;

  const graph::Attention& attention_;
  const Ports& ports_;
  Dims shape_;
  Dims queries_;
  Dims keys_;
  Array scale_, bias_, buffer_, one_, minus_zero_;
  /// These are absent without ALiBi, or without a block mask.
  std::optional<Array> slopes_, distances_, tiles_, tile_of_;
};

/// Gives an array that broadcasts to the scores their rank.
Array at_rank_four(const Array& packed);

Results attention_gradients(const graph::Attention& attention, const Ports& ports);

}  // namespace twinproof::dnn

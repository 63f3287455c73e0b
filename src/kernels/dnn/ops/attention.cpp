// Scores exist only for one slab at a time: a few query rows of a few heads, against the keys that those rows
// keep.
#include <algorithm>
#include <numeric>

#include "kernels/dnn/ops/operations.h"

namespace twinproof::dnn {
namespace {

/// 256 MB of doubles, which is enough work to fill a GPU. Where a row's sums begin depends on the two of
/// these, so changing them would change the bytes that `bundle generate` writes.
constexpr int64_t kSlabScores = int64_t{1} << 25;
constexpr int64_t kSlabRows = 256;

enum Axis : uint8_t { kBatch, kHead, kRow, kColumn };

struct Range {
  int64_t first;
  int64_t count;
};

/// Along batch, head and query row.
using Slab = std::array<Range, 3>;

class AttentionSteps {
 public:
  AttentionSteps(const graph::Attention& attention, const Ports& ports)
      : attention_(attention),
        program_(ports.program),
        q_(ports["q"]),
        k_(ports["k"]),
        v_(ports["v"]),
        scale_(ports.has("scale") ? ports["scale"] : program_.scalar(attention.scale)),
        mask_((ports.has("attn_mask") ? ports["attn_mask"] : program_.scalar(0))
                  .broadcast(per_query(k_.dims[kRow]))),
        weighted_(program_.array(per_query(v_.dims[kColumn]))),
        greatest_(program_.array(per_query(1))),
        sums_(program_.array(per_query(1))) {}

  Results add() {
    const Dims most = largest_slab();
    const Array scores = program_.array(most);
    const auto from = [&](Axis axis, int64_t first) {
      return Range{first, std::min(most[axis], q_.dims[axis] - first)};
    };
    for (int64_t batch = 0; batch < q_.dims[kBatch]; batch += most[kBatch]) {
      for (int64_t head = 0; head < q_.dims[kHead]; head += most[kHead]) {
        for (int64_t row = 0; row < q_.dims[kRow]; row += most[kRow])
          add_slab({from(kBatch, batch), from(kHead, head), from(kRow, row)}, scores);
      }
    }
    // A row that keeps no key has the sum 0.
    map_into(weighted_, {Mode::kDiv}, {weighted_, sums_});
    map_into(weighted_, {Mode::kBinarySelect}, {weighted_, program_.scalar(0), sums_});
    return {{"o", weighted_},
            {"max", greatest_},
            {"sum_exp", sums_},
            {"stats", greatest_ + map(Mode::kLog, {sums_})}};
  }

 private:
  Dims per_query(int64_t columns) const { return {q_.dims[kBatch], q_.dims[kHead], q_.dims[kRow], columns}; }

  /// A slab has one head, or whole groups of those that share a key head and a value head.
  Dims largest_slab() const {
    const int64_t heads = q_.dims[kHead];
    const int64_t keys = k_.dims[kRow];
    const int64_t rows = std::clamp(kSlabScores / keys, int64_t{1}, std::min(kSlabRows, q_.dims[kRow]));
    const int64_t fitting = kSlabScores / (rows * keys);
    const int64_t group = std::lcm(heads / k_.dims[kHead], heads / v_.dims[kHead]);
    return {std::clamp(fitting / heads, int64_t{1}, q_.dims[kBatch]),
            std::clamp(fitting / group * group, int64_t{1}, heads), rows, keys};
  }

  static Array of_queries(Array array, const Slab& slab) {
    for (const Axis axis : {kBatch, kHead, kRow})
      array = array.slice(axis, slab[axis].first, slab[axis].count);
    return array;
  }

  Array of_keys(const Array& array, const Slab& slab, Range keys) const {
    const int64_t sharing = q_.dims[kHead] / array.dims[kHead];
    return of_queries(
        array,
        {slab[kBatch], {slab[kHead].first / sharing, numeric::ceil_div(slab[kHead].count, sharing)}, keys});
  }

  /// At least one, so that rows without a key need no other path.
  Range keys_kept_by(Range rows) const {
    const int64_t last_key = k_.dims[kRow] - 1;
    const int64_t first = std::clamp(rows.first + attention_.lowest, int64_t{0}, last_key);
    return {first, std::clamp(rows.first + rows.count - 1 + attention_.highest, first, last_key) - first + 1};
  }

  void add_slab(const Slab& slab, const Array& buffer) {
    const Range keys = keys_kept_by(slab[kRow]);
    const Array scores =
        buffer.reshaped({slab[kBatch].count, slab[kHead].count, slab[kRow].count, keys.count});
    matmul_into(scores, of_queries(q_, slab), of_keys(k_, slab, keys).transposed());

    const Array mask = of_queries(mask_, slab).slice(kColumn, keys.first, keys.count);
    const Array key_less_query{.dims = scores.dims, .strides = {0, 0, -1, 1}};
    const int64_t corner = keys.first - slab[kRow].first;
    program_.add(Scores{walk_over(scores, mask, key_less_query), scores.data, mask.data, scale_.data,
                        attention_.lowest - corner, attention_.highest - corner});

    const Array greatest = of_queries(greatest_, slab);
    const Dims& rows = greatest.dims;
    copy_into(greatest, reduce(scores, rows, Combine::kGreatest));
    program_.add(Weights{walk_over(scores, greatest), scores.data, greatest.data});
    copy_into(of_queries(sums_, slab), reduce(scores, rows, Combine::kSum));

    const Array weighted = program_.array(of_queries(weighted_, slab).dims);
    matmul_into(weighted, scores, of_keys(v_, slab, keys));
    copy_into(of_queries(weighted_, slab), weighted);
  }

  const graph::Attention& attention_;
  Program& program_;
  Array q_, k_, v_, scale_, mask_;
  Array weighted_, greatest_, sums_;
};

}  // namespace

Results lower(const graph::Attention& attention, const Ports& ports) {
  return AttentionSteps(attention, ports).add();
}

}  // namespace twinproof::dnn

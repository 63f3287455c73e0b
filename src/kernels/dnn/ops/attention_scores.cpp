#include "kernels/dnn/ops/attention_scores.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/text.h"

namespace twinproof::dnn {
namespace {

/// 256 MB of doubles, which is enough work to fill a GPU. Where a row's sums begin depends on the two of
/// these, so changing them would change the bytes that `bundle generate` writes.
constexpr int64_t kSlabScores = int64_t{1} << 25;
constexpr int64_t kSlabRows = 256;

/// Returns each batch's length: that of `port`, or else what the ragged tensors among `sharers` have room
/// for.
Dims lengths_of(const Ports& ports, const char* port, std::string_view sharers, int64_t most) {
  const int64_t batches = ports.dims("q")[kBatch];
  Dims room(batches, most);
  for (const std::string& sharer : base::split(sharers, ' ')) {
    if (ports.rows.contains(sharer))
      std::ranges::transform(room, ports.rows.at(sharer), room.begin(), std::ranges::min);
  }
  if (!ports.has(port)) return room;
  Dims lengths = ports.indices.at(port);
  if (std::ssize(lengths) > batches) {
    // The format does not say where a shorter sequence would start: at its batch's stride, or packed.
    for (int64_t batch = 0; batch <= batches; ++batch) {
      if (lengths[batch] != batch * most)
        throw Error(fmt::format(
            "{} holds running totals, which the references take only if every length is {}", port, most));
    }
    lengths.assign(batches, most);
  }
  for (int64_t batch = 0; batch < batches; ++batch) {
    if (lengths[batch] < 0 || lengths[batch] > room[batch])
      throw Error(fmt::format("{} is {} for batch {}, which has room for {}", port, lengths[batch], batch,
                              room[batch]));
  }
  return lengths;
}

double alibi_slope(int64_t head, int64_t heads) {
  const auto power = static_cast<int64_t>(std::bit_floor<uint64_t>(heads));
  const int64_t step = head < power ? 8 * (head + 1) : 4 * (2 * (head - power) + 1);
  return numeric::series::exp(-std::numbers::ln2 * static_cast<double>(step) / static_cast<double>(power));
}

}  // namespace

Array at_rank_four(const Array& packed) {
  Dims dims = packed.dims;
  dims.insert(dims.begin(), 4 - dims.size(), 1);
  return packed.reshaped(dims);
}

Dims Slab::dims() const {
  Dims counts;
  for (const Range& range : ranges) counts.push_back(range.count);
  return counts;
}

Array Slab::of_queries(const Array& array) const {
  Array part = array;
  for (const AttentionAxis axis : {kBatch, kHead, kRow}) {
    if (part.dims[axis] > 1) part = part.slice(axis, ranges[axis].first, ranges[axis].count);
  }
  return part;
}

Array Slab::of_scores(const Array& array) const {
  const Array part = of_queries(array);
  return part.dims[kColumn] > 1 ? part.slice(kColumn, ranges[kColumn].first, ranges[kColumn].count) : part;
}

Array Slab::of_keys(const Array& array) const {
  const int64_t sharing = heads / array.dims[kHead];
  const Range shared{ranges[kHead].first / sharing, numeric::ceil_div(ranges[kHead].count, sharing)};
  return Slab{{ranges[kBatch], shared, ranges[kColumn]}, heads}.of_queries(array);
}

Array Slab::read_keys(const Array& array) const {
  return is_keyless ? array.program->filled(of_keys(array).dims, 0) : of_keys(array);
}

AttentionScores::AttentionScores(const graph::Attention& attention, const Ports& ports)
    : attention_(attention),
      ports_(ports),
      shape_{ports.dims("q")[kBatch], ports.dims("q")[kHead], ports.dims("q")[kRow], attention.keys},
      queries_(lengths_of(ports, "seq_len_q", "q o do dq stats max sum_exp", shape_[kRow])),
      keys_(lengths_of(ports, "seq_len_kv", "k v dk dv", attention.keys)),
      scale_(ports.or_else("scale", attention.scale)),
      bias_(ports.or_else("attn_mask", 0).broadcast(shape_)),
      buffer_(ports.program.array(largest_slab())),
      one_(ports.program.scalar(1)),
      minus_zero_(ports.program.scalar(-0.0)) {
  Program& program = ports.program;
  if (attention.has_alibi) {
    slopes_ = program.tabulated(shape_[kHead], [&](int64_t head) { return alibi_slope(head, shape_[kHead]); })
                  .reshaped({1, shape_[kHead], 1, 1});
    distances_ =
        program.tabulated(shape_[kRow] + attention.keys, [&](int64_t i) { return i - shape_[kRow]; });
    distances_->data += shape_[kRow];
    distances_->dims = shape_;
    distances_->strides = {0, 0, -1, 1};
  }
  if (ports.has("block_mask")) {
    const Dims& bytes = ports.indices.at("block_mask");
    Dims tiles = ports.dims("block_mask");
    tiles[kColumn] *= 8;
    tiles_ = program.tabulated(graph::product_of(tiles), [&](int64_t i) { return bytes[i / 8] >> i % 8 & 1; })
                 .reshaped(tiles);
    tile_of_ = program.tabulated(std::max(shape_[kRow], attention.keys),
                                 [](int64_t i) { return i / graph::Attention::kTile; });
  }
}

Array AttentionScores::per_query(int64_t columns, double value) const {
  return ports_.program.filled({shape_[kBatch], shape_[kHead], shape_[kRow], columns}, value);
}

/// A slab has one head, or whole groups of those that share a key head and a value head. Batches share one
/// only if they have the same lengths.
Dims AttentionScores::largest_slab() const {
  const int64_t heads = shape_[kHead];
  const int64_t rows =
      std::clamp(kSlabScores / attention_.keys, int64_t{1}, std::min(kSlabRows, shape_[kRow]));
  // Which heads share a slab changes no sum, unless it is one over the heads.
  const bool sums_heads = ports_.has("dbias") || ports_.has("dsink_token");
  const int64_t scores = sums_heads ? kSlabScores : std::min(kSlabScores, ports_.program.enough_points());
  const int64_t fitting = scores / (rows * attention_.keys);
  const int64_t group = std::lcm(heads / ports_.dims("k")[kHead], heads / ports_.dims("v")[kHead]);
  const bool are_alike = std::ranges::min(queries_) == std::ranges::max(queries_) &&
                         std::ranges::min(keys_) == std::ranges::max(keys_);
  return {std::clamp(fitting / heads, int64_t{1}, are_alike ? shape_[kBatch] : 1),
          std::clamp(fitting / group * group, int64_t{1}, heads), rows, attention_.keys};
}

int64_t AttentionScores::diagonal_of(int64_t batch) const {
  return attention_.is_from_bottom ? keys_[batch] - queries_[batch] : 0;
}

/// At least one, so that rows without a key need no other path.
Slab::Range AttentionScores::keys_kept_by(Slab::Range rows, int64_t batch) const {
  const int64_t last_key = std::max<int64_t>(keys_[batch] - 1, 0);
  const int64_t start = rows.first + diagonal_of(batch);
  const int64_t first = std::clamp(start + attention_.lowest, int64_t{0}, last_key);
  return {first, std::clamp(start + rows.count - 1 + attention_.highest, first, last_key) - first + 1};
}

AttentionScores::Unscored AttentionScores::products_of(const Slab& slab, const Array& q,
                                                       const Array& k) const {
  const Array products = buffer_.reshaped(slab.dims());
  matmul_into(products, slab.of_queries(q), slab.read_keys(k).transposed());
  const Array bias = slab.of_scores(bias_);
  const auto& [batches, heads, rows, keys] = slab.ranges;
  const int64_t corner = keys.first - rows.first - diagonal_of(batches.first);
  const int64_t lowest = (slab.is_keyless ? attention_.highest + 1 : attention_.lowest) - corner;
  return {products, bias, Array{.dims = products.dims, .strides = {0, 0, -1, 1}},
          Scoring{bias.data, scale_.data, lowest, attention_.highest - corner}};
}

Array AttentionScores::of(const Slab& slab, const Array& q, const Array& k) const {
  const Unscored raw = products_of(slab, q, k);
  const Array& scores = raw.products;
  ports_.program.row_by_row(scores, [&] {
    ports_.program.add(Scores{walk_over(scores, raw.mask, raw.key_less_query), scores.data, raw.scoring});
  });
  if (slopes_)
    map_into(scores, {Mode::kAdd}, {scores, slab.of_scores(*distances_) * slab.of_queries(*slopes_)});
  if (!tiles_) return scores;
  const auto& [batches, heads, rows, keys] = slab.ranges;
  const Array of_heads =
      tiles_->slice(kBatch, batches.first, batches.count).slice(kHead, heads.first, heads.count);
  const Array is_kept = take(take(of_heads, kRow, tile_of_->slice(0, rows.first, rows.count)), kColumn,
                             tile_of_->slice(0, keys.first, keys.count));
  map_into(scores, {Mode::kBinarySelect},
           {scores, ports_.program.scalar(-numeric::series::kInfinity), is_kept});
  return scores;
}

AttentionScores::Unscored AttentionScores::unscored(const Slab& slab, const Array& q, const Array& k) const {
  if (!slopes_ && !tiles_) return products_of(slab, q, k);
  // These scores are complete, and 1 · x + −0 is x.
  const Array scores = of(slab, q, k);
  return {scores, minus_zero_, Array{.dims = scores.dims, .strides = {0, 0, -1, 1}},
          Scoring{minus_zero_.data, one_.data, INT64_MIN, INT64_MAX}};
}

void AttentionScores::for_each(const std::function<void(const Slab&)>& use) const {
  const Dims most = largest_slab();
  const auto from = [&](AttentionAxis axis, int64_t first, int64_t end) {
    return Slab::Range{first, std::min(most[axis], end - first)};
  };
  for (int64_t batch = 0; batch < shape_[kBatch]; batch += most[kBatch]) {
    for (int64_t head = 0; head < shape_[kHead]; head += most[kHead]) {
      for (int64_t row = 0; row < queries_[batch]; row += most[kRow]) {
        const Slab::Range rows = from(kRow, row, queries_[batch]);
        const Slab slab{{from(kBatch, batch, shape_[kBatch]), from(kHead, head, shape_[kHead]), rows,
                         keys_kept_by(rows, batch)},
                        shape_[kHead],
                        keys_[batch] == 0};
        use(slab);
      }
    }
  }
}

}  // namespace twinproof::dnn

#include "kernels/dnn/ops/attention_scores.h"

namespace twinproof::dnn {
namespace {

void add_into(const Array& sum, const Array& term) { map_into(sum, {Mode::kAdd}, {sum, term}); }

/// Adds up the query heads that share a head of `shape`.
Array by_shared_head(const Array& each, const Dims& shape) {
  const int64_t matrix = shape[kRow] * shape[kColumn];
  const int64_t matrices = shape[kBatch] * shape[kHead];
  return reduce(each.reshaped({matrices, each.dims[kHead] / shape[kHead], matrix}), {matrices, 1, matrix},
                Combine::kSum)
      .reshaped(shape);
}

}  // namespace

Results attention_gradients(const graph::Attention& attention, const Ports& ports) {
  Program& program = ports.program;
  const AttentionScores all(attention, ports);
  const Dims& shape = ports.dims("q");
  const auto for_each_head = [&](const char* port) {
    return program.filled({shape[kBatch], shape[kHead], attention.keys, ports.dims(port)[kColumn]}, 0);
  };
  const Array dq = program.filled(shape, 0);
  const Array dk = for_each_head("k");
  const Array dv = for_each_head("v");
  const Array dbias = at_rank_four(program.filled(ports.has("dbias") ? ports.dims("dbias") : Dims(), 0));
  const Array dsink = program.filled({1, shape[kHead], 1, 1}, 0);

  const Array zero = program.scalar(0);
  const Array& stats = ports["stats"];
  const Array has_keys =
      map(Mode::kCmpNeq, {map(Mode::kAbs, {stats}), program.scalar(numeric::series::kInfinity)});
  const Array along_o = reduce(ports["do"] * ports["o"], stats.dims, Combine::kSum) *
                        ports.or_else("dropout_scale_inv", 1).reshaped({});
  const Array factor = ports.or_else("dropout_scale", 1).reshaped({});
  const Array kept = at_rank_four(ports.or_else("dropout_mask", 1));

  const Array gradients = program.array(all.largest_slab());

  all.for_each([&](const Slab& slab) {
    const Array upstream = slab.of_queries(ports["do"]);
    const Array ds = gradients.reshaped(slab.dims());
    matmul_into(ds, upstream, slab.read_keys(ports["v"]).transposed());
    const AttentionScores::Unscored raw = all.unscored(slab, ports["q"], ports["k"]);
    const Array& weights = raw.products;
    const Array row_stats = slab.of_queries(stats);
    const Array row_along_o = slab.of_queries(along_o);
    const Array mask = slab.of_scores(kept);
    program.row_by_row(weights, [&] {
      program.add(ScoreGradients{
          walk_over(weights, raw.mask, raw.key_less_query, row_stats, row_along_o, mask), weights.data,
          raw.scoring, ds.data, row_stats.data, row_along_o.data, mask.data, factor.data});
    });

    add_matmul(slab.of_queries(dq), ds, slab.read_keys(ports["k"]));
    add_matmul(slab.of_keys(dk), ds.transposed(), slab.of_queries(ports["q"]));
    add_matmul(slab.of_keys(dv), weights.transposed(), upstream);
    if (ports.has("dbias"))
      add_into(slab.of_scores(dbias), reduce(ds, slab.of_scores(dbias).dims, Combine::kSum));
    if (!ports.has("dsink_token")) return;
    const Array sink = map(Mode::kIdentity, {slab.of_queries(ports["sink_token"]).broadcast(row_stats.dims)});
    exponentiate(sink, row_stats);
    map_into(sink, {Mode::kBinarySelect}, {sink, zero, slab.of_queries(has_keys)});
    add_into(slab.of_queries(dsink), reduce(sink * row_along_o, slab.of_queries(dsink).dims, Combine::kSum));
  });

  const Array scale = ports.or_else("scale", attention.scale).reshaped({});
  return {{"dq", dq * scale},
          {"dk", by_shared_head(dk, ports.dims("k")) * scale},
          {"dv", by_shared_head(dv, ports.dims("v"))},
          {"dbias", dbias},
          {"dsink_token", map(Mode::kNeg, {dsink * factor})}};
}

}  // namespace twinproof::dnn

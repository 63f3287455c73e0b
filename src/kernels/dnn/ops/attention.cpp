#include <fmt/format.h>

#include <random>

#include "kernels/dnn/ops/attention_scores.h"
#include "kernels/dnn/ops/codes.h"

namespace twinproof::dnn {
namespace {

/// Returns k or v with each batch's keys in order, from its pages if it has a table.
Array unpaged(const Ports& ports, const std::string& port, const Dims& lengths, int64_t most) {
  const std::string name = "page_table_" + port;
  if (!ports.has(name)) return ports[port];
  const Dims& table = ports.indices.at(name);
  const Dims& dims = ports.dims(port);
  const int64_t slots = dims[kRow];
  const int64_t page_rows = dims[kHead] * slots;
  // In this view of the pool, row r of a head is r rows after that head's first.
  Array pool = ports[port].slice(kBatch, 0, 1);
  pool.dims[kRow] = (dims[kBatch] - 1) * page_rows + slots;
  Array keys = ports.program.filled({std::ssize(lengths), dims[kHead], most, dims[kColumn]}, 0);
  for (int64_t batch = 0; batch < std::ssize(lengths); ++batch) {
    if (lengths[batch] == 0) continue;
    const Array rows = ports.program.tabulated(lengths[batch], [&](int64_t key) {
      const int64_t page = table[batch * ports.dims(name)[kRow] + key / slots];
      if (page < 0 || page >= dims[kBatch])
        throw Error(
            fmt::format("{} gives batch {} the page {}, and there are {}", name, batch, page, dims[kBatch]));
      return page * page_rows + key % slots;
    });
    copy_into(keys.slice(kBatch, batch, 1).slice(kRow, 0, lengths[batch]), take(pool, kRow, rows));
  }
  return keys;
}

Array descaled(const Array& x, const Ports& ports, const std::string& port) {
  if (!ports.has(port)) return x;
  const Array& factors = ports[port];
  if (factors.elements() == 1) return x * factors.reshaped({});
  return x * repeated(factors, kHead, x.dims[kHead] / factors.dims[kHead], x.dims[kHead]);
}

/// Each engine has its own stream, and this is ours.
Array drawn_mask(const Ports& ports, double probability) {
  const auto number = [&](const char* port) {
    return static_cast<uint64_t>(ports.has(port) ? ports.indices.at(port).front() : 0);
  };
  std::seed_seq seeds{number("seed"), number("seed") >> 32, number("offset"), number("offset") >> 32};
  std::mt19937 random(seeds);
  const Dims& dims = ports.dims("rng_dump");
  return ports.program
      .tabulated(graph::product_of(dims),
                 [&](int64_t) { return static_cast<double>(random()) >= probability * 0x1p32; })
      .reshaped(dims);
}

Results attention_outputs(const graph::Attention& attention, const Ports& ports) {
  constexpr double kNone = -numeric::series::kInfinity;
  Program& program = ports.program;
  const AttentionScores all(attention, ports);
  const Array q = descaled(ports["q"], ports, "descale_q");
  const Array k = descaled(unpaged(ports, "k", all.keys(), attention.keys), ports, "descale_k");
  const Array v = descaled(unpaged(ports, "v", all.keys(), attention.keys), ports, "descale_v");
  const Array zero = program.scalar(0);
  const Array weighted = all.per_query(v.dims[kColumn], 0);
  Results results = {{"max", all.per_query(1, kNone)}, {"sum_exp", all.per_query(1, 0)}, {"amax_s", zero}};
  if (ports.has("rng_dump")) results["rng_dump"] = drawn_mask(ports, attention.dropout_probability);
  std::optional<Array> kept;
  if (ports.has("dropout_mask") || ports.has("rng_dump"))
    kept = ports.has("rng_dump") ? results["rng_dump"] : at_rank_four(ports["dropout_mask"]);

  all.for_each([&](const Slab& slab) {
    const Array weights = all.of(slab, q, k);
    const Array greatest = slab.of_queries(results["max"]);
    const Array sums = slab.of_queries(results["sum_exp"]);
    program.row_by_row(weights, [&] {
      copy_into(greatest, reduce(weights, greatest.dims, Combine::kGreatest));
      if (ports.has("sink_token"))
        map_into(greatest, {Mode::kMax}, {greatest, slab.of_queries(ports["sink_token"])});
      exponentiate(weights, greatest);
      copy_into(sums, reduce(weights, sums.dims, Combine::kSum));
    });
    if (ports.has("sink_token")) {
      const Array sink = map(Mode::kIdentity, {slab.of_queries(ports["sink_token"]).broadcast(sums.dims)});
      exponentiate(sink, greatest);
      map_into(sums, {Mode::kAdd}, {sums, sink});
    }
    if (ports.has("amax_s")) results["amax_s"] = map(Mode::kMax, {results["amax_s"], greatest_of(weights)});
    if (ports.has("scale_s")) {
      const Array stored =
          rounded(weights * ports["scale_s"].reshaped({}), ports.tensors.at("q")->type.value());
      map_into(weights, {Mode::kMul}, {stored, ports["descale_s"].reshaped({})});
    }
    // An engine need not write the mask of a key that is not kept.
    if (kept) map_into(weights, {Mode::kBinarySelect}, {weights * slab.of_scores(*kept), zero, weights});

    matmul_into(slab.of_queries(weighted), weights, slab.read_keys(v));
  });

  // A row that keeps no key has the sum 0.
  const Array& sums = results["sum_exp"];
  map_into(weighted, {Mode::kDiv}, {weighted, sums});
  map_into(weighted, {Mode::kBinarySelect}, {weighted, zero, sums});
  const auto scale_by = [&](const Array& factor) {
    map_into(weighted, {Mode::kMul}, {weighted, factor.reshaped({})});
  };
  if (kept || ports.has("dropout_scale"))
    scale_by(ports.or_else("dropout_scale", 1 / (1 - attention.dropout_probability)));
  if (ports.has("amax_o")) results["amax_o"] = greatest_of(map(Mode::kAbs, {weighted}));
  if (ports.has("scale_o")) scale_by(ports["scale_o"]);
  results["o"] = weighted;
  results["stats"] = results["max"] + map(Mode::kLog, {sums});
  return results;
}

}  // namespace

Results lower(const graph::Attention& attention, const Ports& ports) {
  return attention.is_backward ? attention_gradients(attention, ports) : attention_outputs(attention, ports);
}

}  // namespace twinproof::dnn

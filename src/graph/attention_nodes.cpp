#include "graph/attention_nodes.h"

#include <fmt/format.h>

#include "numeric/integer.h"

namespace twinproof::graph {
namespace {

/// A causal flag stands for right_bound 0, and a bound that is given goes over it.
void read_band(const Fields& fields, int64_t queries, Attention& attention) {
  const bool is_causal = fields.flag("causal_mask");
  const bool is_causal_from_bottom = fields.flag("causal_mask_bottom_right");
  const bool says_bottom = fields.has("diagonal_alignment") &&
                           mode_named<bool>(fields, "diagonal_alignment", {"TOP_LEFT", "BOTTOM_RIGHT"});
  const int64_t left = fields.whole("left_bound", -1);
  int64_t right = fields.whole("right_bound", -1);
  if (is_causal && is_causal_from_bottom) invalid("causal_mask and causal_mask_bottom_right are both set");
  if (left < -1 || left == 0 || right < -1)
    invalid(fmt::format("left_bound is {} and right_bound is {}", left, right));
  if (right < 0 && (is_causal || is_causal_from_bottom)) right = 0;
  const int64_t unbounded = 2 * (queries + attention.keys);
  attention.is_from_bottom = says_bottom || is_causal_from_bottom;
  attention.lowest = 1 - (left < 0 ? unbounded : std::min(left, unbounded));
  attention.highest = right < 0 ? unbounded : std::min(right, unbounded);
  attention.has_alibi = fields.flag("alibi_mask");
  if (attention.has_alibi && (attention.is_from_bottom || right != 0))
    unsupported("alibi_mask without a causal mask from the top left");
}

/// Checks k or v, which may be a pool of pages. Returns how many keys a batch can have.
int64_t keys_in(const NodeReading& n, const std::string& port, const Fields& fields) {
  const int64_t batch = n.dims("q")[0];
  const Dims& dims = n.dims(port);
  const std::string table = "page_table_" + port;
  if (!n.has(table)) {
    n.expect(port, {batch, dims[1], dims[2], dims[3]});
    return dims[2];
  }
  expect_rank(n, table, 4, 4);
  n.expect(table, {batch, 1, n.dims(table)[2], 1});
  if (!n.has("seq_len_kv")) invalid(table + " needs seq_len_kv");
  if (n.tensor(port).is_ragged()) invalid(port + " is both paged and ragged");
  if (n.dims(table)[2] > kMostElements / dims[2]) invalid(table + " has room for over 2^48 keys");
  const int64_t room = n.dims(table)[2] * dims[2];
  const bool is_other_dense = !n.has("page_table_k") || !n.has("page_table_v");
  const int64_t keys =
      fields.whole("max_seq_len_kv", is_other_dense ? n.dims(port == "k" ? "v" : "k")[2] : room);
  if (keys < 1 || keys > room) invalid(fmt::format("{} has room for {} keys, not {}", table, room, keys));
  return keys;
}

void check_lengths(const NodeReading& n, const Fields& fields) {
  expect_both_or_neither(n, "seq_len_q", "seq_len_kv");
  if (fields.is_set("padding_mask") && !n.has("seq_len_q")) unsupported("padding_mask without the lengths");
  const int64_t batch = n.dims("q")[0];
  for (const char* port : {"seq_len_q", "seq_len_kv"}) {
    if (n.has(port) && n.dims(port) != Dims{batch + 1}) n.expect(port, {batch, 1, 1, 1});
  }
}

void read_dropout(const NodeReading& n, const Fields& fields, const Dims& scores, Attention& attention) {
  const double probability = single(fields, "dropout_probability", 0);
  if (probability < 0 || probability >= 1) invalid(fmt::format("dropout_probability is {}", probability));
  n.expect("rng_dump", scores);
  expect_broadcast(n, "dropout_mask", scores);
  if (n.has("dropout_mask")) {
    if (n.has("rng_dump")) unsupported("rng_dump beside dropout_mask");
    if (probability > 0 && !n.has("dropout_scale"))
      unsupported("dropout_probability beside a mask with no scale");
    return;
  }
  if (probability > 0 && !n.has("rng_dump"))
    unsupported("dropout_probability without rng_dump or dropout_mask");
  if (n.has("rng_dump") && (n.has("dropout_scale") || n.tensor("rng_dump").is_virtual))
    unsupported("rng_dump that is virtual, or beside dropout_scale");
  const bool hides_keys = n.has("block_mask") ||
                          (!n.has("seq_len_q") && (n.tensor("q").is_ragged() || n.tensor("k").is_ragged()));
  if (probability > 0 && hides_keys)
    unsupported("random dropout beside a block mask, or ragged without the lengths");
  attention.dropout_probability = probability;
}

/// Reads what the two passes share.
Attention read_scores(const NodeReading& n, const Fields& fields) {
  for (const char* port : {"q", "k", "v"}) expect_rank(n, port, 4, 4);
  const Dims& q = n.dims("q");
  const Dims& k = n.dims("k");
  const Dims& v = n.dims("v");
  n.expect("k", {k[0], k[1], k[2], q[3]});
  if (q[1] % k[1] != 0 || q[1] % v[1] != 0)
    invalid(fmt::format("the heads of k ({}) and of v ({}) must divide those of q ({})", k[1], v[1], q[1]));
  Attention attention{.scale = single(fields, "attn_scale_value", 1), .keys = keys_in(n, "k", fields)};
  if (const int64_t values = keys_in(n, "v", fields); values != attention.keys)
    invalid(fmt::format("k has {} keys, and v has {}", attention.keys, values));
  if (fields.is_set("max_seq_len_kv") && fields.whole("max_seq_len_kv") != attention.keys)
    unsupported("max_seq_len_kv without a page table");

  const Dims scores = {q[0], q[1], q[2], attention.keys};
  n.expect("o", {q[0], q[1], q[2], v[3]});
  for (const char* port : {"stats", "max", "sum_exp"}) n.expect(port, {q[0], q[1], q[2], 1});
  expect_broadcast(n, "attn_mask", scores);
  n.expect("sink_token", {1, q[1], 1, 1});
  for (const char* port : {"scale", "seed", "offset", "dropout_scale", "dropout_scale_inv"})
    expect_scalar(n, port);
  check_lengths(n, fields);
  read_band(fields, q[2], attention);
  read_dropout(n, fields, scores, attention);
  return attention;
}

}  // namespace

Operation read_attention(const NodeReading& n) {
  const Attention attention = read_scores(n, n.fields.object("attributes"));
  const Dims& q = n.dims("q");
  const auto tiles = [](int64_t size) { return numeric::ceil_div(size, Attention::kTile); };
  n.expect("block_mask", {q[0], q[1], tiles(q[2]), numeric::ceil_div(tiles(attention.keys), int64_t{8})});
  for (const std::string side : {"q", "k", "v"}) {
    if (const std::string port = "descale_" + side; n.has(port) && n.tensor(port).elements() > 1)
      n.expect(port, {q[0], n.dims(side == "v" ? "v" : "k")[1], 1, 1});
  }
  for (const char* port : {"scale_s", "descale_s", "scale_o", "amax_s", "amax_o"}) expect_scalar(n, port);
  expect_both_or_neither(n, "scale_s", "descale_s");
  if (n.has("scale_s") && (n.has("dropout_mask") || attention.dropout_probability > 0))
    unsupported("scale_s beside dropout");
  if (n.has("scale_s") && !n.tensor("q").type) unsupported("scale_s with q in " + n.tensor("q").data_type);
  return attention;
}

Operation read_attention_backward(const NodeReading& n) {
  Attention attention = read_scores(n, n.fields.object("parameters"));
  attention.is_backward = true;
  for (const std::string port : {"q", "k", "v", "o", "sink_token"}) {
    if (n.has(port)) n.expect("d" + port, n.dims(port));
  }
  if (n.has("dsink_token") && !n.has("sink_token")) invalid("dsink_token needs sink_token");
  if (n.has("dbias") && !n.has("attn_mask")) invalid("dbias needs attn_mask");
  if (n.has("dbias")) n.expect("dbias", n.dims("attn_mask"));
  return attention;
}

}  // namespace twinproof::graph

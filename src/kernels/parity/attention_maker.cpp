// Attention with every feature, and its backward pass. Draws are sequenced by statements, never by arguments.
#include <numeric>

#include "kernels/parity/graph_maker.h"
#include "numeric/integer.h"

namespace twinproof::parity {
namespace {

class AttentionMaker {
 public:
  /// A backward pass takes o and stats from a forward one, and has fewer features.
  AttentionMaker(GraphMaker& g, bool is_backward) : g_(g), is_backward_(is_backward) {
    const bool is_long = g.number() % 8 == 7;
    batch_ = is_long ? 1 : g.size(3);
    heads_ = is_long ? g.size(2) : g.one_of({1, 2, 3, 6});
    key_heads_ = g.one_in(2) ? heads_ : heads_ % 3 == 0 ? heads_ / 3 : 1;
    queries_ = is_long ? g.one_of({130, 260}) : g.size(20);
    keys_ = is_long ? g.one_of({129, 270}) : g.size(24);
    widths_ = g.sizes(2, is_long ? 3 : 14);
  }

  graph::Uid add() {
    add_sequences();
    add_scores();
    if (is_backward_) return add_both_passes();
    add_scaling();
    for (const char* port : {"stats", "max", "sum_exp"}) {
      if (g_.one_in(2)) outputs_[port] = per_query(port, 1);
    }
    g_.node("SdpaAttributes", inputs_, outputs_, {{"attributes", attributes_}});
    return outputs_["o"];
  }

 private:
  graph::Dims lengths_up_to(int64_t most) {
    graph::Dims lengths(batch_);
    for (int64_t& length : lengths) length = g_.one_in(3) ? most : g_.between(0, most);
    return lengths;
  }

  graph::Uid offsets_for(const graph::Dims& lengths) {
    graph::Dims offsets(batch_ + 1);
    std::inclusive_scan(lengths.begin(), lengths.end(), offsets.begin() + 1);
    return g_.indices("offsets", {batch_ + 1, 1, 1, 1}, offsets);
  }

  graph::Uid sequence(const char* name, const graph::Dims& dims, std::optional<graph::Uid> offsets) {
    const graph::Uid uid = g_.tensor(name, dims);
    if (offsets) g_.make_ragged(uid, *offsets);
    return uid;
  }

  graph::Uid per_query(const char* name, int64_t width) {
    return sequence(name, {batch_, heads_, queries_, width}, query_offsets_);
  }
  graph::Uid per_key(const char* name, int64_t width) {
    return sequence(name, {batch_, key_heads_, keys_, width}, key_offsets_);
  }

  graph::Uid paged(const std::string& port, int64_t width, const graph::Dims& lengths) {
    const int64_t slots = g_.between(1, 7);
    const int64_t entries = numeric::ceil_div(keys_, slots);
    const int64_t pages = g_.between(1, 9);
    graph::Dims table(batch_ * entries);
    for (int64_t i = 0; i < std::ssize(table); ++i)
      table[i] = i % entries * slots < lengths[i / entries] ? g_.between(0, pages - 1) : -1;
    inputs_["page_table_" + port] = g_.indices("table", {batch_, 1, entries, 1}, table);
    attributes_["max_seq_len_kv"] = keys_;
    return g_.tensor(port, {pages, key_heads_, slots, width});
  }

  void add_sequences() {
    const graph::Dims queries = lengths_up_to(queries_);
    const graph::Dims keys = lengths_up_to(keys_);
    const bool has_lengths = g_.one_in(2);
    const bool is_paged = has_lengths && !is_backward_ && g_.one_in(2);
    if (has_lengths) {
      inputs_["seq_len_q"] = g_.indices("queries", {batch_, 1, 1, 1}, queries);
      inputs_["seq_len_kv"] = g_.indices("keys", {batch_, 1, 1, 1}, keys);
    }
    if (g_.one_in(3)) query_offsets_ = offsets_for(queries);
    if (!is_paged && g_.one_in(3)) key_offsets_ = offsets_for(keys);
    inputs_["q"] = per_query("q", widths_[0]);
    inputs_["k"] = is_paged ? paged("k", widths_[0], keys) : per_key("k", widths_[0]);
    inputs_["v"] = is_paged && g_.one_in(2) ? paged("v", widths_[1], keys) : per_key("v", widths_[1]);
    outputs_["o"] = per_query("o", widths_[1]);
  }

  void add_scores() {
    attributes_["attn_scale_value"] = 0.25;
    if (g_.one_in(4)) {
      attributes_.update({{"causal_mask", true}, {"alibi_mask", true}});
    } else if (g_.one_in(2)) {
      attributes_.update({{"diagonal_alignment", g_.one_of({"TOP_LEFT", "BOTTOM_RIGHT"})},
                          {"causal_mask", g_.one_in(3)},
                          {"left_bound", g_.one_of({-1, 2, 40})},
                          {"right_bound", g_.one_of({-1, 0, 3})}});
    }
    if (g_.one_in(3))
      inputs_["attn_mask"] = g_.tensor("bias", g_.with_ones({batch_, heads_, queries_, keys_}));
    if (g_.one_in(3)) inputs_["sink_token"] = g_.tensor("sink", {1, heads_, 1, 1});
    if (!g_.one_in(4)) return;
    const graph::Dims dims = {g_.one_of({int64_t{1}, batch_}), g_.one_of({int64_t{1}, heads_}), queries_,
                              keys_};
    inputs_["dropout_mask"] = g_.indices("kept", dims, g_.draws(graph::product_of(dims), 2), "float");
    inputs_["dropout_scale"] = g_.indices("factor", {1}, {2}, "float");
  }

  void add_scaling() {
    if (g_.one_in(3)) {
      const int64_t tile = graph::Attention::kTile;
      const graph::Dims dims = {batch_, heads_, numeric::ceil_div(queries_, tile), 1};
      inputs_["block_mask"] = g_.indices("tiles", dims, g_.draws(graph::product_of(dims), 8), "uint8");
    }
    for (const char* port : {"descale_q", "descale_k", "descale_v"}) {
      if (g_.one_in(3))
        inputs_[port] =
            g_.tensor("+descale", g_.one_of({graph::Dims{1}, graph::Dims{batch_, key_heads_, 1, 1}}));
    }
    if (g_.one_in(3)) inputs_["scale_o"] = g_.scalar("scale_o", 3);
    for (const char* port : {"amax_s", "amax_o"}) {
      if (g_.one_in(3)) outputs_[port] = g_.tensor(port, {1});
    }
    if (inputs_.contains("dropout_mask") || g_.one_in(2)) return;
    if (g_.one_in(2)) {
      g_.set_type(inputs_["q"], "fp8_e4m3");
      inputs_["scale_s"] = g_.scalar("scale_s", 16);
      inputs_["descale_s"] = g_.scalar("descale_s", 0.0625);
    } else if (!inputs_.contains("block_mask") && !query_offsets_ && !key_offsets_) {
      attributes_["dropout_probability"] = 0.25;
      inputs_["seed"] = g_.indices("seed", {1}, {g_.number()});
      outputs_["rng_dump"] = g_.tensor("dump", {batch_, heads_, queries_, keys_});
    }
  }

  graph::Uid add_both_passes() {
    outputs_["stats"] = per_query("stats", 1);
    g_.node("SdpaAttributes", inputs_, outputs_, {{"attributes", attributes_}});
    inputs_.merge(outputs_);
    inputs_["do"] = per_query("do", widths_[1]);
    if (inputs_.contains("dropout_scale")) inputs_["dropout_scale_inv"] = g_.baked("inverse", 0.5);
    outputs_["dq"] = per_query("dq", widths_[0]);
    outputs_["dk"] = per_key("dk", widths_[0]);
    outputs_["dv"] = per_key("dv", widths_[1]);
    if (inputs_.contains("attn_mask"))
      outputs_["dbias"] = g_.tensor("dbias", g_.dims_of(inputs_["attn_mask"]));
    if (inputs_.contains("sink_token")) outputs_["dsink_token"] = g_.tensor("dsink", {1, heads_, 1, 1});
    g_.node("SdpaBackwardAttributes", inputs_, outputs_, {{"parameters", attributes_}});
    return outputs_["dq"];
  }

  GraphMaker& g_;
  bool is_backward_;
  int64_t batch_, heads_, key_heads_, queries_, keys_;
  graph::Dims widths_;
  std::optional<graph::Uid> query_offsets_, key_offsets_;
  GraphMaker::Ports inputs_, outputs_;
  base::Json attributes_;
};

}  // namespace

graph::Uid add_attention_features(GraphMaker& g) { return AttentionMaker(g, false).add(); }
graph::Uid add_attention_backward(GraphMaker& g) { return AttentionMaker(g, true).add(); }

}  // namespace twinproof::parity

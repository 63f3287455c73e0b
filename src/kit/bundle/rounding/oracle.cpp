#include "kit/bundle/rounding/oracle.h"

#include <algorithm>

#include "kit/compare/rounding/envelope.h"

namespace twinproof::bundle {
namespace {

using graph::Uid;
using Kind = compare::Objection::Kind;

/// The outputs are weighed again after so many rounds of runs. The last must be enough to meet each way of
/// breaking a tie.
constexpr std::array kStages = {0, 1, 4, 16, 40};

/// An output's elements in a form that a TensorView can show.
class Elements {
 public:
  Elements(const graph::Graph& graph, Uid uid, const Tensors& inputs, const Tensors& outputs)
      : tensor_(graph.tensors.at(uid)), file_(outputs.at(uid)) {
    if (!tensor_.is_ragged()) return;
    std::tie(tensor_, rows_) = rows_of(tensor_, offsets_of(graph, tensor_, inputs), file_);
    file_ = rows_;
  }
  Elements(const Elements&) = delete;
  Elements& operator=(const Elements&) = delete;

  TensorView view() const { return tensor_.view(file_.data()); }

 private:
  graph::Tensor tensor_;
  std::span<const std::byte> file_;
  Bytes rows_;
};

class RoundingOracle {
 public:
  RoundingOracle(graph::Engine& reference, const Call& call, const Conditions& conditions)
      : reference_(reference),
        call_(call),
        conditions_(conditions),
        arithmetic_(arithmetic_of(call.graph)),
        wide_(in_fp64(call.graph)) {
    arithmetic_.has_equal_terms = conditions.has_equal_terms;
    const Tensors truth = truth_of(call.inputs);
    for (const auto& [uid, given_size] : conditions.outputs) {
      const Elements exact = elements(wide_, uid, truth);
      envelopes_.try_emplace(
          uid, *place_, [this](size_t bytes) { return place_->allocate(bytes); }, exact.view(),
          elements(call.graph, uid, call.expected).view(), model_for(uid, exact.view(), given_size));
    }
  }

  compare::Comparison judge() {
    for (size_t stage = 1;; ++stage) {
      compare::Comparison comparison{.times_rounding = 0};
      std::map<Uid, compare::Objection> objections;
      bool is_close = false;
      excuse_overflow();
      for (const auto& [uid, envelope] : envelopes_) {
        const compare::Scores scores = envelope.weigh(elements(call_.graph, uid, call_.actual).view());
        comparison.compared += scores.judged();
        comparison.times_rounding = std::max(*comparison.times_rounding, scores.times_rounding());
        is_close = is_close || scores.is_close();
        if (const auto objection = scores.objection()) objections.emplace(uid, *objection);
      }
      // A single round may make the estimates too generous.
      if (objections.empty() && (!is_close || rounds_ != 1)) return comparison;
      if (std::ranges::any_of(objections, [&](const auto& one) { return is_final(one.second); }))
        return explained(std::move(comparison), objections);
      while (rounds_ < kStages.at(stage)) add_round();
    }
  }

 private:
  Elements elements(const graph::Graph& graph, Uid uid, const Tensors& outputs) const {
    return {graph, uid, call_.inputs, outputs};
  }

  compare::Model model_for(Uid uid, const TensorView& truth, double given_size) const {
    compare::Model model = compare::model_of(arithmetic_, *call_.graph.tensors.at(uid).type);
    model.is_coarse = conditions_.is_probe;
    model.minds_small_values = !conditions_.is_probe;
    model.allowance.relative = arithmetic_.constant_error;
    // Our reference is exact, so it does not show that a formula such as 1 + erf(x) keeps its absolute error
    // as its value vanishes.
    model.allowance.absolute += model.allowance.grain * compare::profile_of(*place_, truth).typical;
    if (conditions_.is_probe) model.allowance.absolute += 8 * arithmetic_.unit() * given_size;
    return model;
  }

  /// Returns the inputs in the types of `graph`, each moved at random by about `share_of` its size.
  template <class Share>
  Tensors moved(const Tensors& inputs, const graph::Graph& graph, const Share& share_of, uint64_t use) const {
    Tensors all;
    for (const auto& [uid, bytes] : inputs) {
      const graph::Tensor& from = call_.graph.tensors.at(uid);
      if (!holds_values(call_.graph, from)) {
        all[uid] = bytes;
        continue;
      }
      const graph::Tensor run = as_one_run(from, bytes.size());
      const ElementType type = *graph.tensors.at(uid).type;
      all[uid].resize(run.elements() * numeric::info_of(type).bytes);
      const double share = share_of(from);
      const passes::Change change{
          .kind = share == 0 ? passes::Change::Kind::kNone : passes::Change::Kind::kJitter,
          .amount = share,
          .seed = passes::scrambled(passes::scrambled(4 * static_cast<uint64_t>(rounds_) + use) + uid)};
      place_->start(passes::copying(run.view(bytes.data()), {all[uid].data(), type, run.dims}, change));
    }
    return all;
  }

  template <class Share>
  Tensors truth_of(const Tensors& inputs, const Share& share_of, uint64_t use) const {
    return results_of(reference_, wide_, moved(inputs, wide_, share_of, use));
  }
  Tensors truth_of(const Tensors& inputs) const {
    return truth_of(inputs, [](const graph::Tensor& /*input*/) { return 0.0; }, 0);
  }

  void add_shifts() {
    const double share = std::min(
        passes::kShiftInGrains * compare::model_of(arithmetic_, ElementType::kFp64).allowance.grain, 0.5);
    const Tensors up = truth_of(call_.inputs, [&](const graph::Tensor& /*input*/) { return share; }, 0);
    const Tensors down = truth_of(call_.inputs, [&](const graph::Tensor& /*input*/) { return -share; }, 0);
    for (auto& [uid, envelope] : envelopes_)
      envelope.add_shifts(elements(wide_, uid, up).view(), elements(wide_, uid, down).view(), false);
  }

  void add_disturbed() {
    const Tensors disturbed = truth_of(
        call_.inputs, [&](const graph::Tensor& input) { return arithmetic_.disturbances[input.uid]; }, 1);
    for (auto& [uid, envelope] : envelopes_)
      envelope.add_other(envelope.truth(), elements(wide_, uid, disturbed).view(), true);
  }

  /// The graph's own roundings fall differently for nearby inputs.
  void add_nearby() {
    const Tensors nearby = moved(
        call_.inputs, call_.graph,
        [](const graph::Tensor& input) {
          const numeric::ElementInfo& type = numeric::info_of(*input.type);
          return type.bytes == 1 ? 0 : type.epsilon();
        },
        2);
    const Tensors truth = truth_of(nearby);
    const Tensors rounded = results_of(reference_, call_.graph, nearby);
    for (auto& [uid, envelope] : envelopes_)
      envelope.add_nearby(elements(wide_, uid, truth).view(), elements(call_.graph, uid, rounded).view());
  }

  void add_round() {
    add_shifts();
    if (!arithmetic_.disturbances.empty()) add_disturbed();
    if (rounds_ > 0) add_nearby();
    ++rounds_;
  }

  /// One infinity spreads through a sum to values that would be in range.
  void excuse_overflow() {
    const bool overflows = std::ranges::any_of(envelopes_, [&](const auto& one) {
      return one.second.breaks_down() || (arithmetic_.terms > 1 && one.second.is_out_of_range());
    });
    if (!conditions_.is_probe || !overflows) return;
    for (auto& [uid, envelope] : envelopes_) envelope.excuse_overflow();
  }

  /// Only errors in a few values can be those of ties that the runs have not met yet.
  bool is_final(const compare::Objection& objection) const {
    return rounds_ >= (objection.kind == Kind::kLost ? kStages[2]
                       : objection.kind == Kind::kEverywhere || objection.kind == Kind::kBias
                           ? kStages[3]
                           : kStages.back());
  }

  compare::Comparison explained(compare::Comparison comparison,
                                const std::map<Uid, compare::Objection>& objections) const {
    for (const auto& [uid, objection] : objections) {
      compare::KeyDifference& difference = comparison.differences.emplace_back(
          envelopes_.at(uid).explain(elements(call_.graph, uid, call_.actual).view(), objection));
      difference.key = call_.graph.tensors.at(uid).label();
      comparison.rejected += difference.rejected;
    }
    return comparison;
  }

  graph::Engine& reference_;
  const Call& call_;
  const Conditions& conditions_;
  GraphArithmetic arithmetic_;
  graph::Graph wide_;
  std::unique_ptr<passes::Place> place_ = passes::host_place();
  std::map<Uid, compare::Envelope> envelopes_;
  int rounds_ = 0;
};

}  // namespace

Tensors results_of(graph::Engine& reference, const graph::Graph& graph, const Tensors& inputs) {
  Tensors outputs = poisoned_outputs(graph);
  if (const std::string refusal = run_on(reference, graph, inputs, outputs).refusal; !refusal.empty())
    throw Error("the reference refused: " + refusal);
  return outputs;
}

double typical_size(const Call& call, Uid output) {
  return compare::profile_of(*passes::host_place(),
                             Elements(call.graph, output, call.inputs, call.expected).view())
      .typical;
}

compare::Comparison judge_rounding(graph::Engine& reference, const Call& call, const Conditions& conditions) {
  return RoundingOracle(reference, call, conditions).judge();
}

}  // namespace twinproof::bundle

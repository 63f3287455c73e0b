#include "kit/compare/rounding/envelope.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <ranges>

#include "kit/compare/rounding/causes.h"

namespace twinproof::compare {
namespace {

using passes::Operand;

/// The errors of a shorter row or column are left to the limit on single values.
constexpr int64_t kShortestSlice = 16;
/// Among ties, once the runs have met most outcomes, one value may stray for so many that were seen to jump.
constexpr int kRunsBeforeStrays = 32;
constexpr int64_t kJumpsPerStray = 16;

int64_t columns_of(const Shape& shape) {
  const auto last =
      std::ranges::find_if(shape.rbegin(), shape.rend(), [](int64_t extent) { return extent > 1; });
  return last == shape.rend() ? 1 : *last;
}

passes::Range rows_of(const Shape& shape) {
  const int64_t count = passes::count_of(shape);
  const int64_t row = columns_of(shape) < count ? columns_of(shape) : 1;
  return {count, static_cast<int>(std::clamp<int64_t>(count / row, 1, passes::Range::kMostParts)), row};
}

template <class T>
std::vector<T> fetched(passes::Place& place, const T* first, int64_t count) {
  const std::vector<std::byte> bytes = place.fetch({first, {count}});
  std::vector<T> values(count);
  std::memcpy(values.data(), bytes.data(), bytes.size());
  return values;
}

}  // namespace

Profile profile_of(passes::Place& place, const TensorView& tensor) {
  using passes::Census;
  const int64_t count = passes::count_of(tensor.shape);
  const passes::Totals& totals = place.run(Census{{{count}}, Operand(tensor)});
  return {totals.typical_root(),
          totals.peak(0),
          totals.sum(Census::kNegative),
          totals.sum(Census::kNans) > 0,
          totals.sum(Census::kRepeats),
          static_cast<uint64_t>(totals.sum(Census::kHash)),
          std::reduce(totals.bins.begin(), totals.bins.end()),
          totals.typical_root(true)};
}

Envelope::Envelope(passes::Place& place, Allocate allocate, const TensorView& truth,
                   const TensorView& reference, const Model& model)
    : place_(&place), allocate_(std::move(allocate)), model_(model), truth_(truth) {
  const passes::Range range = rows_of(truth.shape);
  truth_.data = memory_.emplace_back(allocate_(range.count * numeric::info_of(truth.type).bytes)).get();
  truth_.strides.clear();
  place.start(passes::copying(truth, truth_));
  profile_ = profile_of(place, truth_);
  weigh_ = {{range}, {Operand(truth_)}, model.allowance, {}, numeric::Codec(model.type)};
  weigh_.allowance.judges_voids = !model.is_coarse;
  weigh_.wants_infinities = !model.is_coarse;
  weigh_.wants_nans = model.wants_nans;
  weigh_.columns = columns_of(truth.shape);
  add_errors(weigh_.evidence.own, truth_, reference, true);
  weigh_.evidence.per_own = ++own_runs_;
  settle(truth_, reference);
}

double* Envelope::zeros(int64_t count, std::shared_ptr<void>& owner) const {
  owner = allocate_(count * sizeof(double));
  auto* values = static_cast<double*>(owner.get());
  place_->start(passes::filling({values, {count}}, 0));
  return values;
}

void Envelope::add_errors(double*& squares, const TensorView& truth, const TensorView& result,
                          bool can_void) {
  const int64_t count = weigh_.range.count;
  if (squares == nullptr) squares = zeros(count, memory_.emplace_back());
  place_->start(passes::AddErrors{
      {{count}}, Operand(truth), Operand(result), squares, can_void, truth.data == truth_.data});
}

void Envelope::settle(const TensorView& truth, const TensorView& result) {
  using passes::Spread;
  const passes::Totals& spread =
      place_->run(Spread{{{weigh_.range.count}}, weigh_.evidence, weigh_.allowance});
  const bool are_integers = weigh_.allowance.grid.epsilon == 0;
  weigh_.floor = are_integers ? 0 : spread.typical_root(model_.is_coarse);
  weigh_.integers_wobble = are_integers && spread.sum(Spread::kInexact) > 0;
  is_out_of_range_ = spread.sum(Spread::kOutOfRange) > 0;
  breaks_down_ = spread.sum(Spread::kVoid) > 0;
  jumps_ = spread.sum(Spread::kJumps);
  largest_jump_ = spread.peak(0);
  if (model_.is_coarse || result.data == nullptr) return;
  passes::Weigh right = weigh_;
  right.evidence.truth = Operand(truth);
  right.twin = Operand(result);
  const Bias bias = Scores::of(place_->run(right), right.range.parts).bias();
  for (size_t d = 0; d < bias.size(); ++d) right_bias_[d] = std::max(right_bias_[d], std::abs(bias[d]));
}

void Envelope::add_nearby(const TensorView& truth, const TensorView& reference) {
  passes::Evidence& evidence = weigh_.evidence;
  // At the edge of the type's range, a coarse probe gives the twin the benefit of the doubt.
  add_errors(evidence.own, truth, reference, model_.is_coarse);
  add_errors(evidence.wobble, truth_, truth, false);
  evidence.per_wobble = 1.0 / own_runs_;
  evidence.per_own = 1.0 / ++own_runs_;
  settle(truth, reference);
}

void Envelope::add_shifts(const TensorView& up, const TensorView& down, bool lifts_zeros) {
  passes::Evidence& evidence = weigh_.evidence;
  const int64_t count = weigh_.range.count;
  if (shift_runs_ == 0) {
    evidence.shift = zeros(count, memory_.emplace_back());
    evidence.leeway = zeros(count, memory_.emplace_back());
  }
  place_->start(passes::AddShifts{
      {{count}}, evidence, Operand(up), Operand(down), weigh_.allowance.grid.epsilon == 0, lifts_zeros});
  evidence.per_shift = 1.0 / ++shift_runs_;
  settle(truth_, {nullptr, model_.type, {}});
}

void Envelope::add_other(const TensorView& truth, const TensorView& result, bool starts_round) {
  add_errors(weigh_.evidence.other, truth, result, false);
  other_rounds_ += starts_round ? 1 : 0;
  weigh_.evidence.per_other = 1.0 / other_rounds_;
  // A result that was never stored in the type has no bias of the store's to show.
  settle(truth, result.type == model_.type ? result : TensorView(nullptr, model_.type, {}));
}

double Envelope::sensitivity() const {
  passes::Spread shifts{
      {{weigh_.range.count}}, weigh_.evidence, {.grid = passes::Grid::of(ElementType::kFp64)}};
  shifts.evidence.per_own = shifts.evidence.per_other = 0;
  return place_->run(shifts).typical_root() / weigh_.allowance.grain;
}

passes::Margins Envelope::find_margins(std::shared_ptr<void>& owner) const {
  passes::Margins margins;
  size_t next = 0;
  for (const int64_t extent : truth_.shape | std::views::reverse) {
    margins.extents.at(next) *= extent;
    next = std::min(next + (extent > 1 ? 1 : 0), margins.extents.size() - 1);
  }
  zeros(std::reduce(margins.extents.begin(), margins.extents.end()), owner);
  margins.sums = static_cast<uint64_t*>(owner.get());
  place_->start(
      passes::Spread{{{weigh_.range.count}}, weigh_.evidence, weigh_.allowance, margins, weigh_.floor});
  return margins;
}

Scores Envelope::weigh(const TensorView& twin) const {
  passes::Weigh weigh = weigh_;
  weigh.twin = Operand(twin);
  std::shared_ptr<void> margins;
  if (model_.rounds_on_the_way && own_runs_ > 1 && weigh.floor > 0) weigh.margins = find_margins(margins);
  if (model_.has_ties && shift_runs_ >= kRunsBeforeStrays) weigh.stray_limit = 2 * largest_jump_;
  Scores scores = Scores::of(place_->run(weigh), weigh.range.parts);
  if (kJumpsPerStray * scores.sum(passes::Weigh::kStrays) > jumps_) {
    weigh.stray_limit = 0;
    scores = Scores::of(place_->run(weigh), weigh.range.parts);
  }
  scores.minds_small_values = model_.minds_small_values;
  scores.repeats = profile_.repeats;
  scores.is_hopeless = model_.is_coarse && profile_.numbers > 0 && weigh_.floor > profile_.root_mean_square;
  scores.right_bias = right_bias_;
  scores.is_coarse = model_.is_coarse;
  scores.slices = weigh.range.count / weigh.columns + weigh.columns;
  if (scores.peak > scores.slice_limit() && !scores.objection()) find_worst_slice(weigh, scores);
  return scores;
}

void Envelope::find_worst_slice(passes::Weigh weigh, Scores& scores) const {
  const int64_t rows = weigh.range.count / weigh.columns;
  std::shared_ptr<void> owner;
  zeros(scores.slices, owner);
  weigh.row_squares = static_cast<uint64_t*>(owner.get());
  weigh.column_squares = weigh.row_squares + rows;
  place_->run(weigh);
  const std::vector<uint64_t> squares = fetched(*place_, weigh.row_squares, scores.slices);
  for (int64_t slice = 0; slice < scores.slices; ++slice) {
    const int64_t length = slice < rows ? weigh.columns : rows;
    const double score = std::sqrt(static_cast<double>(squares[slice]) / static_cast<double>(length));
    if (length < kShortestSlice || score <= scores.worst_slice) continue;
    scores.worst_slice = score;
    scores.slice_name = slice < rows ? fmt::format("row {}", slice) : fmt::format("column {}", slice - rows);
  }
}

KeyDifference Envelope::explain(const TensorView& twin, const Objection& objection) const {
  passes::Weigh weigh = weigh_;
  std::shared_ptr<void> owner;
  weigh.twin = Operand(twin);
  weigh.limits = zeros(weigh.range.count, owner);
  weigh.limit = objection.least_score;
  place_->run(weigh);
  const std::vector<std::byte> expected = place_->fetch(truth_);
  const std::vector<std::byte> actual = place_->fetch(twin);
  return explain_errors(Tensor::of({expected.data(), truth_.type, truth_.shape}),
                        Tensor::of({actual.data(), twin.type, twin.shape}), model_.type,
                        fetched<double>(*place_, weigh.limits, weigh.range.count), objection);
}

}  // namespace twinproof::compare

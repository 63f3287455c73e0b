#include "kit/prove/oracle.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace twinproof::proof {
namespace {

using Callee = Call::Callee;

/// The runs after which the twin is weighed again. The last must be enough to meet each way of breaking a
/// tie.
constexpr std::array kStages = {1, 4, 16, 40};
/// With fewer values than this, one run says too little about a result's errors.
constexpr int64_t kFewValues = 512;

double condition_of(const Setting& setting) {
  return setting.condition.empty() ? 2 : std::clamp(std::ranges::max(setting.condition), 2.0, 0x1p10);
}

/// Values that lie between −1 and 1 may have to stay there.
double limit_of(const Profile& profile, const Conditions& conditions) {
  return profile.largest <= 1 && conditions.magnification <= 1 ? 1 : DBL_MAX;
}

std::vector<TensorView> views_of(const Results& results) {
  std::vector<TensorView> views;
  for (const Result& result : results) views.push_back(result.array.view);
  return views;
}

std::optional<int64_t> first_row_with_a_repeat(passes::Place& place, const TensorView& tensor) {
  const std::vector<std::byte> bytes = place.fetch(tensor);
  const passes::Operand values(TensorView(bytes.data(), tensor.type, tensor.shape));
  std::vector<uint64_t> row(tensor.shape.back());
  for (int64_t first = 0; first < passes::count_of(tensor.shape); first += std::ssize(row)) {
    for (int64_t i = 0; i < std::ssize(row); ++i) row[i] = values.bits(first + i);
    std::ranges::sort(row);
    if (std::ranges::adjacent_find(row) != row.end()) return first / std::ssize(row);
  }
  return std::nullopt;
}

}  // namespace

double magnified_error(const Setting& setting, const Conditions& conditions) {
  if (conditions.magnification <= 1) return 0;
  const compare::Arithmetic& arithmetic = setting.arithmetic;
  return 8 * condition_of(setting) * arithmetic.unit() *
         std::pow(conditions.magnification, arithmetic.rounds_on_the_way() ? 2 : 1);
}

Oracle::Oracle(Setting& setting, Values values, const Conditions& conditions, std::string name)
    : setting_(setting),
      workshop_(setting.workshop),
      values_(std::move(values)),
      conditions_(conditions),
      name_(std::move(name)),
      arithmetic_(setting.arithmetic) {
  arithmetic_.has_equal_terms = arithmetic_.has_equal_terms || conditions.has_equal_terms;
  const Results reference = workshop_.copies(setting.tiles.call({Callee::kReference}, values_));
  const Results truth = setting.tiles.call({Callee::kTruth}, values_);
  if (const auto mismatch = mismatch_of_form(truth, reference, false))
    throw CallFailed("in fp64 it " + *mismatch, false);
  if (reference.size() != setting.typical.size())
    throw CallFailed("it gives other results than before", false);
  for (size_t k = 0; k < truth.size(); ++k) {
    const TensorView& view = reference[k].array.view;
    form_.push_back({reference[k].name, {view}});
    envelopes_.emplace_back(
        workshop_.at(view),
        [this, device = view.device](size_t bytes) { return workshop_.memory(device, bytes); },
        truth[k].array.view, view, model_for(k, view.type));
  }
  const bool is_small = std::ranges::any_of(
      form_, [](const Result& r) { return count_of(r.array) > 0 && count_of(r.array) < kFewValues; });
  refine(is_small && !conditions.is_coarse ? kStages[1] : kStages[0]);
}

compare::Model Oracle::model_for(size_t result, ElementType type) const {
  compare::Model model = compare::model_of(arithmetic_, type);
  model.is_coarse = conditions_.is_coarse;
  model.minds_small_values =
      !model.is_coarse || (conditions_.magnification < 1 && !arithmetic_.rounds_on_the_way());
  for (size_t i = 0; i < values_.size(); ++i)
    model.wants_nans = model.wants_nans || (!model.is_coarse && workshop_.profile(i).has_nans);
  model.allowance.relative = magnified_error(setting_, conditions_);
  const double at_given_size = 8 * arithmetic_.unit() * setting_.typical[result];
  model.allowance.absolute += model.allowance.relative * setting_.typical[result];
  // A formula such as exp(x) − 1 keeps its absolute error as x vanishes.
  if (conditions_.magnification < 0x1p-10) model.allowance.absolute += at_given_size;
  // Only disturbed runs show the errors of terms that cancel exactly in the reference.
  if (conditions_.magnification > 1 && arithmetic_.rounds_on_the_way() &&
      !workshop_.subject().can_disturb()) {
    model.allowance.absolute +=
        at_given_size * condition_of(setting_) *
        std::pow(conditions_.magnification, std::min<size_t>(conditions_.magnified, 3));
  }
  return model;
}

std::optional<Results> Oracle::try_call(const Call& call, const Values& values, const Changes& changes) {
  try {
    // A reference may return the same buffer each time.
    Results results = workshop_.copies(setting_.tiles.call(call, values, changes));
    if (!mismatch_of_form(results, form_, false)) return results;
  } catch (const DeviceFault&) {
    throw;
  } catch (const CallFailed& failure) {
    if (failure.is_out_of_memory()) throw;
  }
  return std::nullopt;
}

void Oracle::add_shifts() {
  const double grain = compare::model_of(arithmetic_, ElementType::kFp64).allowance.grain;
  // A gradient may take either side of a kink at zero. A plain result must be the reference's there.
  const bool has_gradients =
      std::ranges::count(workshop_.arguments(), Argument::Role::kGradient, &Argument::role) > 0;
  const bool lifts_zeros = runs_ % 2 == 1;
  const double side = has_gradients && runs_ % 4 == 3 ? -1 : 1;
  const double lift =
      lifts_zeros ? 0x1p-20 * arithmetic_.unit() * std::min(conditions_.magnification, 1.0) : 0;
  const auto shifted = [&](double direction) {
    return try_call({Callee::kTruth}, values_, [&](size_t i) {
      // Zeros are lifted by very little, which breaks their ties and nothing else.
      return Change{.kind = Change::Kind::kJitter,
                    .amount = direction * std::min(passes::kShiftInGrains * grain, 0.5),
                    .offset = side * lift * workshop_.scale(i),
                    .limit = limit_of(workshop_.profile(i), conditions_),
                    .seed = workshop_.seed_for(name_ + "/shift", 64 * runs_ + i)};
    });
  };
  const std::optional<Results> up = shifted(1);
  const std::optional<Results> down = shifted(-1);
  for (size_t k = 0; up && down && k < envelopes_.size(); ++k)
    envelopes_[k].add_shifts((*up)[k].array.view, (*down)[k].array.view, lifts_zeros && !has_gradients);
}

void Oracle::add_nearby() {
  const Values nearby = workshop_.changed(values_, [&](size_t i) {
    const numeric::ElementInfo& type = numeric::info_of(values_[i].view.type);
    if (type.bytes == 1) return Change{};
    return Change{.kind = Change::Kind::kJitter,
                  .amount = type.epsilon(),
                  .limit = limit_of(workshop_.profile(i), conditions_),
                  .seed = workshop_.seed_for(name_ + "/nearby", 64 * runs_ + i)};
  });
  const std::optional<Results> reference = try_call({Callee::kReference}, nearby);
  const std::optional<Results> truth = try_call({Callee::kTruth}, nearby);
  if (!reference || !truth) return;
  for (size_t k = 0; k < envelopes_.size(); ++k)
    envelopes_[k].add_nearby((*truth)[k].array.view, (*reference)[k].array.view);
  add_others(nearby, views_of(*truth), arithmetic_.rounds_on_the_way() && workshop_.subject().can_disturb());
}

void Oracle::add_others(const Values& values, const std::vector<TensorView>& truths, bool disturbs) {
  std::vector<Call> calls(setting_.options.also_right);
  for (size_t which = 0; which < calls.size(); ++which) calls[which] = {Callee::kAlsoRight, which};
  if (disturbs) {
    const passes::Grid grid = passes::Grid::of(arithmetic_.working);
    calls.push_back({.callee = Callee::kTruth,
                     .disturbance = std::max(grid.epsilon / 5, 4 * arithmetic_.unit()),
                     .extra_disturbance = magnified_error(setting_, conditions_) / 4,
                     .least_step = arithmetic_.working == ElementType::kFp16 ? grid.step_at(0) : 0,
                     .seed = workshop_.seed_for(name_ + "/disturbed", runs_)});
  }
  bool is_first = true;
  for (const Call& call : calls) {
    const std::optional<Results> results = try_call(call, values);
    if (!results && call.callee == Callee::kAlsoRight && setting_.condition.empty())
      throw Error(fmt::format("also_right[{}] fails on the given arguments, or gives results of another form",
                              call.which));
    for (size_t k = 0; results && k < envelopes_.size(); ++k)
      envelopes_[k].add_other(truths[k], (*results)[k].array.view, is_first);
    is_first = is_first && !results;
  }
}

void Oracle::explain_also(const Results& right) {
  for (size_t k = 0; k < envelopes_.size(); ++k)
    envelopes_[k].add_other(envelopes_[k].truth(), right[k].array.view, true);
}

void Oracle::refine(int runs) {
  for (; runs_ < runs; ++runs_) {
    add_shifts();
    if (runs_ > 0) {
      add_nearby();
      continue;
    }
    std::vector<TensorView> truths;
    truths.reserve(envelopes_.size());
    for (const compare::Envelope& envelope : envelopes_) truths.push_back(envelope.truth());
    add_others(values_, truths, false);
  }
  // One infinity spreads through a sum to values that would be in range.
  const bool spreads = arithmetic_.products != Products::kNone || arithmetic_.terms > 8;
  const auto overflows = [&](const compare::Envelope& one) {
    return one.breaks_down() || (spreads && one.is_out_of_range());
  };
  if (conditions_.is_coarse && std::ranges::any_of(envelopes_, overflows))
    std::ranges::for_each(envelopes_, &compare::Envelope::excuse_overflow);
}

compare::Scores Oracle::weigh(const Results& twin, size_t result) const {
  compare::Scores scores = envelopes_[result].weigh(twin[result].array.view);
  scores.minds_bias = !setting_.has_chance_bias.contains(result);
  return scores;
}

double Oracle::relative_error(const Results& twin, size_t result) const {
  const compare::Envelope& envelope = envelopes_[result];
  const Profile& truth = envelope.profile();
  if (truth.numbers == 0) return INFINITY;
  const compare::Scores scores = weigh(twin, result);
  const double dilution =
      std::sqrt(static_cast<double>(scores.judged()) / static_cast<double>(truth.numbers));
  return scores.times_rounding() * dilution * envelope.floor() / truth.typical;
}

/// Tied indices may come in any order, but a selection takes each one once.
std::optional<Finding> Oracle::repeated_index(const Results& twin) const {
  for (size_t k = 0; k < twin.size(); ++k) {
    const TensorView& own = twin[k].array.view;
    const TensorView& truth = envelopes_[k].truth();
    if (is_float(own.type) || numeric::info_of(own.type).bytes < 4 || own.shape.size() < 2 ||
        !envelopes_[k].has_jumps())
      continue;
    const std::optional<int64_t> row = first_row_with_a_repeat(workshop_.at(own), own);
    if (row && !first_row_with_a_repeat(workshop_.at(truth), truth))
      return Finding{fmt::format("row {} of {} holds one value twice, and no row of the truth does", *row,
                                 twin[k].name)};
  }
  return std::nullopt;
}

Finding Oracle::explain(const Results& twin, size_t result, const compare::Objection& objection) const {
  Finding finding{"", result, objection, envelopes_[result].explain(twin[result].array.view, objection),
                  relative_error(twin, result)};
  finding.difference.key = twin[result].name;
  return finding;
}

std::optional<Finding> Oracle::judge(const Results& twin) {
  if (const auto mismatch = mismatch_of_form(twin, form_, true)) return Finding{"the twin " + *mismatch};
  for (;;) {
    scores_.clear();
    for (size_t k = 0; k < twin.size(); ++k) scores_.push_back(weigh(twin, k));
    const auto wrong =
        std::ranges::find_if(scores_, [](const compare::Scores& s) { return s.objection().has_value(); });
    const bool is_rough = runs_ < kStages[1];
    if (wrong == scores_.end() && !(is_rough && std::ranges::any_of(scores_, &compare::Scores::is_close)))
      return repeated_index(twin);
    if (!is_rough && (runs_ >= kStages.back() || wrong->objection()->kind == compare::Objection::Kind::kLost))
      return explain(twin, wrong - scores_.begin(), *wrong->objection());
    refine(*std::ranges::upper_bound(kStages, runs_));
  }
}

}  // namespace twinproof::proof

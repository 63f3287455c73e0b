#include "kit/prove/trial.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "kit/prove/experiments.h"

namespace twinproof::proof {
namespace {

template <class Arrays, class Projection>
std::string hash_of(const Workshop& workshop, const Arrays& arrays, Projection view_of) {
  uint64_t hash = 0;
  for (const auto& array : arrays) {
    const TensorView& view = view_of(array);
    hash = passes::scrambled(hash ^ compare::profile_of(workshop.at(view), view).hash ^
                             static_cast<uint64_t>(view.type));
  }
  return fmt::format("{:016x}", hash);
}

}  // namespace

void Trial::begin(const std::string& probe, const std::string& what) {
  probe_ = probe;
  what_ = what;
}

void Trial::mark_as_run() {
  if (account_.probes.empty() || account_.probes.back() != probe_) account_.probes.push_back(probe_);
}

void Trial::note(const std::string& text) {
  if (std::ranges::count(account_.comparison.warnings, text) == 0)
    account_.comparison.warnings.push_back(text);
}

void Trial::disprove(Finding finding, const Values& arguments) {
  compare::Comparison& comparison = account_.comparison;
  if (finding.objection) {
    comparison.rejected = finding.difference.rejected;
    comparison.differences.push_back(std::move(finding.difference));
  } else {
    comparison.faults.push_back(std::move(finding.fault));
  }
  mark_as_run();
  account_.failed_probe = probe_;
  account_.failed_with = what_;
  account_.failing_arguments = arguments;
  throw Disproof{};  // NOLINT(bugprone-std-exception-baseclass): only the prover may catch it.
}

void Trial::watch_twin(const Values& values, const Values& arguments, const std::function<void()>& invoke,
                       const Workshop& workshop) {
  ++account_.calls;
  try {
    invoke();
  } catch (const DeviceFault& fault) {
    disprove({fmt::format("the twin faults on the device, which this process cannot use again ({})",
                          fault.what())},
             {});
  } catch (const TwinFailed& failure) {
    disprove({failure.what()}, {});
  }
  if (const auto name = workshop.first_changed(values, arguments)) {
    if (!given_) study({});  // If the reference writes there too, the fault is the caller's.
    disprove({fmt::format("the twin changes its input {}, and the reference does not", *name)}, values);
  }
}

Results Trial::call_twin(const Values& values, const Values& arguments, const Call& call) {
  Results results;
  watch_twin(values, arguments, [&] { results = workshop_.call(call, arguments); }, workshop_);
  return results;
}

Results Trial::call_or_disprove(const Values& values, const Values& arguments) {
  try {
    return call_twin(values, arguments);
  } catch (const CallFailed& failure) {
    if (failure.is_out_of_memory()) throw;
    if (!given_) study({});
    disprove({fmt::format("the twin raises {}, where the reference does not", failure.what())}, values);
  }
}

void Trial::judge(Oracle& oracle, const Results& results, const Values& arguments,
                  const Conditions* seeks_causes) {
  while (auto finding = oracle.judge(results)) {
    if (finding->objection && is_chance(finding->result, *finding->objection)) continue;
    if (seeks_causes != nullptr) add_causes(*setting_, oracle, *seeks_causes, results, *finding);
    disprove(std::move(*finding), arguments);
  }
  mark_as_run();
  is_sighted_.resize(results.size());
  for (size_t k = 0; k < results.size(); ++k)
    is_sighted_[k] = is_sighted_[k] || !oracle.scores()[k].is_blind();
}

/// A statistic that is rounded once biases all the values that it scales, but another way for other values.
/// A result with such a bias is no longer asked for any.
bool Trial::is_chance(size_t result, const compare::Objection& objection) {
  constexpr int kRounds = 7;
  if (objection.kind != compare::Objection::Kind::kBias || workshop_.free_arguments().empty()) return false;
  const bool is_small = count_of(first_[result].array) < 64;
  int agreeing = 0;
  for (int round = 0; round < kRounds; ++round) {
    const Values values = workshop_.changed(workshop_.given(), renewal(workshop_, kPlainRounds + round));
    const std::optional<Oracle> oracle = oracle_for(values, kFine, "bias");
    if (!oracle) return false;
    const Results results = call_or_disprove(values, workshop_.copies(values));
    if (mismatch_of_form(results, first_, true)) return false;
    const double share = oracle->weigh(results, result).bias().at(objection.direction) / objection.bias;
    agreeing += share > 0.2 ? 1 : share < 0 ? -kRounds : 0;
  }
  if (agreeing >= (is_small ? kRounds / 2 : kRounds)) return false;
  setting_->has_chance_bias.insert(result);
  return true;
}

void Trial::study(const Results& twin) {
  std::vector<Shape> shapes;
  for (const Result& result : twin) shapes.push_back(result.array.view.shape);
  setting_.emplace(Setting{workshop_,
                           options_,
                           Tiles(workshop_, shapes),
                           {.precision = compare::precision_named(options_.precision)}});
  study_reference(*setting_);
}

/// The twin runs first, so that no memory which it leaves unwritten can hold the reference's result.
void Trial::given_values() {
  begin(kGivenProbe);
  const Values values = workshop_.given();
  first_ = call_or_disprove(values, workshop_.copies(values));
  first_bits_ = workshop_.copies(first_);
  account_.inputs_hash =
      hash_of(workshop_, values, [](const Array& array) -> const TensorView& { return array.view; });
  account_.results_hash = hash_of(
      workshop_, first_bits_, [](const Result& result) -> const TensorView& { return result.array.view; });
  study(first_);
  given_.emplace(*setting_, values, Conditions{}, kGivenProbe);
  for (const Result& result : first_) account_.comparison.compared += count_of(result.array);
  std::vector<double> condition;
  for (size_t k = 0; k < setting_->typical.size(); ++k) {
    const compare::Envelope& envelope = given_->envelope(k);
    condition.push_back(is_noise_around_zero(k) ? 0 : envelope.sensitivity() / setting_->typical[k]);
    if (!is_noise_around_zero(k))
      account_.explained_share = std::max(account_.explained_share, envelope.floor() / setting_->typical[k]);
  }
  setting_->condition = condition;
  // A twin that shares a buffer with the reference has had its result overwritten by now.
  judge(*given_, first_bits_, values, &kFine);
  first_ = workshop_.have_same_bits(first_, first_bits_) ? first_ : first_bits_;
  pooled_ = given_->scores();
  for (size_t k = 0; k < pooled_.size(); ++k) {
    account_.comparison.times_rounding =
        std::max(account_.comparison.times_rounding.value_or(0), pooled_[k].times_rounding());
    if (const int64_t left = count_of(first_[k].array) - pooled_[k].judged(); left > 0) {
      account_.comparison.special += left;
      note(fmt::format("in {} of {}, the truth is not finite or is out of range",
                       base::counted(left, "value"), first_[k].name));
    }
  }
}

bool Trial::is_noise_around_zero(size_t result) const {
  return setting_->typical[result] <= given_->envelope(result).floor() / 100;
}

/// The second round reuses the arrays of the first. Small results get more rounds, whose scores are pooled.
void Trial::new_values() {
  if (workshop_.free_arguments().empty()) return;
  int64_t fewest = INT64_MAX;
  for (const Result& result : first_)
    fewest = std::min(fewest, count_of(result.array) > 0 ? count_of(result.array) : fewest);
  const int rounds = fewest >= 2048 ? 2 : fewest >= 64 ? 4 : kPlainRounds;
  Values arguments;
  for (int round = 0; round < rounds; ++round) {
    const Values values = workshop_.changed(workshop_.given(), renewal(workshop_, round, round == 1));
    const bool refills = round == 1 && workshop_.subject().has_views();
    what_ = refills ? "other values at the addresses of the call before" : "other values of the same kind";
    if (!refills) arguments = workshop_.copies(values);
    for (size_t i = 0; refills && i < values.size(); ++i) {
      workshop_.at(values[i].view).run(passes::copying(values[i].view, arguments[i].view));
      workshop_.subject().note_change(arguments[i]);
    }
    std::optional<Results> results;
    try {
      // The reference may write to a buffer that the twin has only returned.
      results = workshop_.copies(call_twin(values, arguments));
    } catch (const CallFailed&) {
      results.reset();  // It may be right to refuse what the reference refuses.
    }
    if (!workshop_.have_same_bits(first_, first_bits_)) disprove({kReusesItsBuffer}, values);
    std::optional<Oracle> oracle = oracle_for(values, kFine, fmt::format("round {}", round));
    if (!oracle) return;
    if (!results) results = call_or_disprove(values, arguments);
    if (workshop_.have_same_bits(*results, round == 0 ? first_bits_ : last_) && oracle->judge(*results))
      disprove({"the twin gives the result of an earlier call for other values, as from a cache"}, values);
    judge(*oracle, *results, values, refills ? nullptr : &kFine);  // A cache would mislead the experiments.
    last_ = workshop_.copies(*results);
    pool(*oracle, values, round + 1);
  }
  last_.clear();
  account_.comparison.times_rounding =
      std::ranges::max(pooled_, {}, &compare::Scores::times_rounding).times_rounding();
}

void Trial::pool(Oracle& oracle, const Values& values, int rounds) {
  for (size_t k = 0; k < pooled_.size(); ++k) {
    pooled_[k].pool(oracle.scores()[k]);
    pooled_[k].minds_bias = !setting_->has_chance_bias.contains(k);
    if (const auto objection = pooled_[k].objection(); objection && !is_chance(k, *objection)) {
      what_ = fmt::format("the errors of {} calls taken together", rounds + 1);
      Finding finding = oracle.explain(last_, k, *objection);
      add_causes(*setting_, oracle, kFine, last_, finding);
      disprove(std::move(finding), values);
    }
  }
}

std::optional<Oracle> Trial::oracle_for(const Values& values, const Conditions& conditions,
                                        const std::string& name) {
  try {
    return std::optional<Oracle>(std::in_place, *setting_, values, conditions, name);
  } catch (const DeviceFault&) {
    throw;
  } catch (const CallFailed& failure) {
    if (failure.is_out_of_memory()) throw;
    note(fmt::format("the reference refuses {} ({}), so that was not judged", what_, failure.what()));
    return std::nullopt;
  }
}

void Trial::other_values(const ValueProbe& probe) {
  const Values values = workshop_.changed(workshop_.given(), probe.changes);
  if (std::optional<Oracle> oracle = oracle_for(values, probe.conditions, probe.what))
    judge(*oracle, call_or_disprove(values, workshop_.copies(values)), values, &probe.conditions);
}

bool Trial::judge_again(const Results& results, const Values& arguments) {
  const bool is_same = workshop_.have_same_bits(results, first_bits_);
  if (!is_same) judge(*given_, results, arguments);
  mark_as_run();
  return is_same;
}

/// A library may choose another algorithm for another layout, as cuDNN takes TF32 for channels-last.
void Trial::judge_layout(const Results& results, const Values& arguments,
                         const std::function<Values()>& lay_out) {
  std::optional<Results> reference;
  if (!workshop_.have_same_bits(results, first_bits_) && given_.value().judge(results)) {
    try {
      reference = workshop_.copies(workshop_.call({Call::Callee::kReference}, lay_out()));
    } catch (const DeviceFault&) {
      throw;
    } catch (const CallFailed&) {
      reference.reset();
    }
  }
  // Beyond the error of 16-bit arithmetic, the reference is simply wrong there, which excuses no twin.
  const auto is_merely_coarse = [&] {
    constexpr double kShare = 0x1p-5;
    for (size_t k = 0; k < reference->size(); ++k) {
      if (workshop_.differing(given_->envelope(k).truth(), (*reference)[k].array.view,
                              kShare * setting_->typical[k], kShare) > 0)
        return false;
    }
    return true;
  };
  const std::optional<Finding> of_the_reference = reference ? given_.value().judge(*reference) : std::nullopt;
  if (!of_the_reference || !of_the_reference->objection || !is_merely_coarse()) {
    judge_again(results, arguments);
    return;
  }
  Oracle lenient(setting_.value(), workshop_.given(), kFine, kGivenProbe);
  lenient.explain_also(reference.value());
  judge(lenient, results, arguments);
  note(fmt::format("the reference itself errs more with {}, so the twin may too", what_));
}

void Trial::judge_timed(const Values& values, const Results& results) {
  Oracle oracle(setting_.value(), values, kFine, "timed");
  judge(oracle, results, values);
}

void Trial::require_sight() {
  for (size_t k = 0; k < is_sighted_.size(); ++k) {
    if (is_sighted_[k] || count_of(first_[k].array) == 0) continue;
    if (pooled_[k].judged() == 0)
      throw Error(
          fmt::format("nothing could be judged in {}: the reference is nowhere finite", first_[k].name));
    if (!is_noise_around_zero(k)) {
      throw Error(fmt::format(
          "nothing could be judged in {}: the reference is so far from its own fp64 result that a twin "
          "of zeros would pass",
          first_[k].name));
    }
    note(fmt::format("{} is zero but for rounding in every probe", first_[k].name));
  }
  if (std::ranges::count(is_sighted_, true) == 0)
    throw Error(
        "nothing could be judged: the reference gives only zeros, so a twin that does nothing would pass");
}

}  // namespace twinproof::proof

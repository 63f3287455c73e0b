#include "kit/prove/prover.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>

#include "base/text.h"
#include "kit/prove/experiments.h"
#include "kit/prove/layouts.h"
#include "kit/prove/value_probes.h"

namespace twinproof::proof {
namespace {

using compare::Scores;

/// All ones is NaN, which any arithmetic passes on. The other is huge, which a maximum passes on.
constexpr std::array<uint8_t, 2> kPoisons = {0xFF, 0x7B};
constexpr size_t kMostLaidOut = 6;
/// Even fp8 rounds by less than this share of a value.
constexpr double kWeakShare = 0.08;

void check_probe_names(const ProofOptions& options) {
  std::vector<std::string> valid(kProbeNames.begin(), kProbeNames.end());
  for (const auto* names : {&options.without, &options.only}) {
    if (names == &options.only) valid.emplace_back(kGivenProbe);
    for (const std::string& name : *names) {
      if (std::ranges::count(valid, name) == 0)
        throw Error(fmt::format("there is no probe '{}'; {}", name, base::suggest(name, valid)));
    }
  }
}

/// Ends the probes. The account then says why.
struct Disproof {};

class Prover {
 public:
  Prover(const Workshop& workshop, const ProofOptions& options) : workshop_(workshop), options_(options) {}

  Account run() && {
    try {
      given_values();
      if (begin("new values")) new_values();
      for (const ValueProbe& probe : value_probes(*setting_)) {
        if (begin(probe.name, probe.what)) other_values(probe);
      }
      if (begin("repeats")) repeats();
      if (workshop_.subject().has_views() && begin("guards")) guards();
      if (workshop_.subject().has_views() && begin("layouts")) layouts();
      if (workshop_.subject().has_views() && begin("alignment")) alignment();  // It may spoil the device.
      require_sight();
      note_what_was_left_out();
    } catch (const Disproof&) {  // NOLINT(bugprone-empty-catch): the account is complete.
    } catch (const CallFailed& failure) {
      throw Error(fmt::format(
          "the probe '{}' could not be judged: {}{}", probe_, failure.what(),
          failure.is_out_of_memory() ? "" : "; list arguments that must keep their values in `fixed`"));
    }
    if (setting_ && setting_->tiles.note()) note(*setting_->tiles.note());
    return std::move(account_);
  }

 private:
  bool is_wanted(const std::string& probe) const {
    if (probe == "alignment" && std::ranges::count(options_.without, "layouts") > 0) return false;
    return std::ranges::count(options_.without, probe) == 0 &&
           (options_.only.empty() || std::ranges::count(options_.only, probe) > 0);
  }

  bool begin(const std::string& probe, const std::string& what = "") {
    if (probe != kGivenProbe && !is_wanted(probe)) return false;
    probe_ = probe;
    what_ = what;
    return true;
  }

  void note(const std::string& text) {
    if (std::ranges::count(account_.comparison.warnings, text) == 0)
      account_.comparison.warnings.push_back(text);
  }

  [[noreturn]] void disprove(Finding finding, const Values& arguments) {
    compare::Comparison& comparison = account_.comparison;
    if (finding.objection) {
      comparison.rejected = finding.difference.rejected;
      comparison.differences.push_back(std::move(finding.difference));
    } else {
      comparison.faults.push_back(std::move(finding.fault));
    }
    if (account_.probes.empty() || account_.probes.back() != probe_) account_.probes.push_back(probe_);
    account_.failed_probe = probe_;
    account_.failed_with = what_;
    account_.failing_arguments = arguments;
    throw Disproof{};  // NOLINT(bugprone-std-exception-baseclass): nothing but `run` may catch it.
  }

  /// Calls the twin on `arguments`, which hold `values`. Throws CallFailed if the twin refuses them.
  Results call_twin(const Values& values, const Values& arguments, const Call& call = {}) {
    ++account_.calls;
    try {
      Results results = workshop_.call(call, arguments);
      if (const auto name = workshop_.first_changed(values, arguments)) {
        if (!given_) study(results);  // If the reference writes there too, the fault is the caller's.
        disprove({fmt::format("the twin changes its input {}, and the reference does not", *name)}, values);
      }
      return results;
    } catch (const DeviceFault& fault) {
      disprove({fmt::format("the twin faults on the device, which this process cannot use again ({})",
                            fault.what())},
               {});
    }
  }

  /// For values that the reference accepts.
  Results call_or_disprove(const Values& values, const Values& arguments) {
    try {
      return call_twin(values, arguments);
    } catch (const CallFailed& failure) {
      if (failure.is_out_of_memory()) throw;
      if (!given_) study({});
      disprove({fmt::format("the twin raises {}, where the reference does not", failure.what())}, values);
    }
  }

  void judge(Oracle& oracle, const Results& results, const Values& arguments,
             const Conditions* seeks_causes = nullptr) {
    while (auto finding = oracle.judge(results)) {
      if (finding->objection && is_chance(finding->result, *finding->objection)) continue;
      if (seeks_causes != nullptr) add_causes(*setting_, oracle, *seeks_causes, results, *finding);
      disprove(std::move(*finding), arguments);
    }
    if (account_.probes.empty() || account_.probes.back() != probe_) account_.probes.push_back(probe_);
    is_sighted_.resize(results.size());
    for (size_t k = 0; k < results.size(); ++k)
      is_sighted_[k] = is_sighted_[k] || !oracle.scores()[k].is_blind();
  }

  /// A statistic that is rounded once biases all the values that it scales, but another way for other values.
  /// A result with such a bias is no longer asked for any.
  bool is_chance(size_t result, const compare::Objection& objection) {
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

  void study(const Results& twin) {
    std::vector<Shape> shapes;
    for (const Result& result : twin) shapes.push_back(result.array.view.shape);
    setting_.emplace(Setting{workshop_,
                             options_,
                             Tiles(workshop_, shapes),
                             {.precision = compare::precision_named(options_.precision)}});
    study_reference(*setting_);
  }

  template <class Arrays, class Projection>
  std::string hash_of(const Arrays& arrays, Projection view_of) const {
    uint64_t hash = 0;
    for (const auto& array : arrays) {
      const TensorView& view = view_of(array);
      hash = passes::scrambled(hash ^ compare::profile_of(workshop_.at(view), view).hash ^
                               static_cast<uint64_t>(view.type));
    }
    return fmt::format("{:016x}", hash);
  }

  /// The twin runs first, so that no memory which it leaves unwritten can hold the reference's result.
  void given_values() {
    begin(kGivenProbe);
    const Values values = workshop_.given();
    first_ = call_or_disprove(values, workshop_.copies(values));
    first_bits_ = workshop_.copies(first_);
    account_.inputs_hash =
        hash_of(values, [](const Array& array) -> const TensorView& { return array.view; });
    account_.results_hash =
        hash_of(first_bits_, [](const Result& result) -> const TensorView& { return result.array.view; });
    study(first_);
    given_.emplace(*setting_, values, Conditions{}, kGivenProbe);
    for (const Result& result : first_) account_.comparison.compared += count_of(result.array);
    std::vector<double> condition;
    for (size_t k = 0; k < setting_->typical.size(); ++k) {
      const compare::Envelope& envelope = given_->envelope(k);
      condition.push_back(is_noise_around_zero(k) ? 0 : envelope.sensitivity() / setting_->typical[k]);
      if (!is_noise_around_zero(k))
        account_.explained_share =
            std::max(account_.explained_share, envelope.floor() / setting_->typical[k]);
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

  bool is_noise_around_zero(size_t result) const {
    return setting_->typical[result] <= given_->envelope(result).floor() / 100;
  }

  /// The second round reuses the arrays of the first. Small results get more rounds, whose scores are pooled.
  void new_values() {
    if (workshop_.free_arguments().empty()) return;
    int64_t fewest = INT64_MAX;
    for (const Result& result : first_)
      fewest = std::min(fewest, count_of(result.array) > 0 ? count_of(result.array) : fewest);
    const int rounds = fewest >= 2048 ? 2 : fewest >= 64 ? 4 : kPlainRounds;
    Values arguments;
    for (int round = 0; round < rounds; ++round) {
      const Values values = workshop_.changed(workshop_.given(), renewal(workshop_, round));
      const bool refills = round == 1 && workshop_.subject().has_views();
      what_ = refills ? "other values at the addresses of the call before" : "other values of the same kind";
      if (!refills) arguments = workshop_.copies(values);
      for (size_t i = 0; refills && i < values.size(); ++i) {
        workshop_.at(values[i].view).run(passes::copying(values[i].view, arguments[i].view));
        workshop_.subject().note_change(arguments[i]);
      }
      std::optional<Results> results;
      try {
        results = call_twin(values, arguments);
      } catch (const CallFailed&) {  // NOLINT(bugprone-empty-catch): it may be right to refuse what the
                                     // reference refuses.
      }
      if (!workshop_.have_same_bits(first_, first_bits_))
        disprove({"a later call of the twin overwrites the result of an earlier one, as when it reuses its "
                  "output buffer"},
                 values);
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
        std::ranges::max(pooled_, {}, &Scores::times_rounding).times_rounding();
  }

  void pool(Oracle& oracle, const Values& values, int rounds) {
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

  std::optional<Oracle> oracle_for(const Values& values, const Conditions& conditions,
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

  void other_values(const ValueProbe& probe) {
    const Values values = workshop_.changed(workshop_.given(), probe.changes);
    if (std::optional<Oracle> oracle = oracle_for(values, probe.conditions, probe.what))
      judge(*oracle, call_or_disprove(values, workshop_.copies(values)), values, &probe.conditions);
  }

  /// Judges another call on the given values.
  void judge_again(const Results& results, const Values& arguments) {
    if (!workshop_.have_same_bits(results, first_bits_)) return judge(*given_, results, arguments);
    if (account_.probes.back() != probe_) account_.probes.push_back(probe_);
  }

  void repeats() {
    const int count = account_.comparison.compared > (1 << 20) ? 32 : 64;
    const Values values = workshop_.given();
    for (int nth = 1; nth <= count; ++nth) {
      what_ = fmt::format("the given values again, in call {} of {}, as in a race", nth, count);
      const Results results = call_or_disprove(values, workshop_.copies(values));
      if (options_.is_deterministic && !workshop_.have_same_bits(results, first_bits_))
        disprove({"the twin is not deterministic: the same arguments gave other bits"}, values);
      judge_again(results, values);
    }
  }

  /// A twin may refuse a layout, as long as it does so aloud.
  std::optional<Results> call_or_note(const Values& arguments, const Call& call = {}) {
    try {
      return call_twin(workshop_.given(), arguments, call);
    } catch (const CallFailed& failure) {
      if (failure.is_out_of_memory()) throw;
      if (account_.probes.back() != probe_) account_.probes.push_back(probe_);
      refusals_[base::split(failure.what(), '\n').front()].push_back(what_);
      return std::nullopt;
    }
  }

  void guards() {
    const Values values = workshop_.given();
    for (const bool is_of_outputs : {false, true}) {
      for (const uint8_t poison : kPoisons) {
        if (is_of_outputs && !workshop_.subject().can_guard()) return;
        const char* filling = poison == kPoisons[0] ? "NaN" : "huge values";
        what_ = fmt::format(
            fmt::runtime(is_of_outputs ? "{} in and around the arrays that the twin allocates"
                                       : "{} just outside each argument, which the twin must not read"),
            filling);
        std::deque<Guarded> guarded;
        Values arguments;
        for (size_t i = 0; i < values.size(); ++i)
          arguments.push_back(guarded
                                  .emplace_back(workshop_, workshop_.arguments()[i].name, workshop_.like(i),
                                                &values[i].view, poison)
                                  .array());
        Call call;
        if (is_of_outputs) {
          call.allocate = [&](const Blank& blank) {
            std::string name =
                fmt::format("an array of the shape {} that it allocated", compare::bracketed(blank.shape));
            const TensorView layout(nullptr, blank.type, blank.shape, blank.strides);
            return guarded
                .emplace_back(workshop_, std::move(name), blank_of(layout.on(blank.device)), nullptr, poison)
                .array();
          };
        }
        const std::optional<Results> results = call_or_note(arguments, call);
        if (!results) continue;
        for (const Guarded& array : guarded) {
          if (const auto breach = array.breach(workshop_)) disprove({*breach}, arguments);
        }
        judge_again(*results, arguments);
      }
    }
  }

  /// One argument changes at a time, since the refusal of one could hide that another's strides are ignored.
  void layouts() {
    const Values values = workshop_.given();
    for (size_t i = 0; i < std::min(values.size(), kMostLaidOut); ++i) {
      for (const auto& [what, blank] : layouts_of(workshop_.arguments()[i])) {
        what_ = workshop_.arguments()[i].name + " " + what;
        Values arguments = workshop_.copies(values);
        arguments[i] = workshop_.copy(values[i].view, blank);
        if (const auto results = call_or_note(arguments)) judge_again(*results, arguments);
      }
    }
  }

  void alignment() {
    what_ = "every argument one element past an aligned address";
    Values arguments;
    for (const Argument& argument : workshop_.arguments())
      arguments.push_back(workshop_.copy(argument.array.view, unaligned(argument)));
    if (const auto results = call_or_note(arguments)) judge_again(*results, arguments);
  }

  void require_sight() {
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

  void note_what_was_left_out() {
    for (const auto& [reason, cases] : refusals_)
      note(fmt::format("the twin refuses {} ({})", fmt::join(cases, "; "), reason));
    if (account_.explained_share > kWeakShare)
      note(
          "the reference is far from the truth, so this proof is weak; a reference that computes in fp32 "
          "inside makes a stronger one");
    std::vector<std::string_view> left_out;
    std::vector<std::string_view> impossible;
    for (const std::string_view name : kProbeNames) {
      if (std::ranges::count(account_.probes, name) == 0)
        (is_wanted(std::string(name)) ? impossible : left_out).push_back(name);
    }
    if (!left_out.empty()) note(fmt::format("left out on request: {}", fmt::join(left_out, ", ")));
    if (!impossible.empty())
      note(fmt::format("not possible with these arguments: {}", fmt::join(impossible, ", ")));
  }

  static constexpr Conditions kFine = {};

  const Workshop& workshop_;
  const ProofOptions& options_;
  Account account_;
  std::string probe_;
  std::string what_;
  std::optional<Setting> setting_;
  std::optional<Oracle> given_;
  /// The twin's own arrays from its first call, a copy of them, and a copy of the latest for new values.
  Results first_;
  Results first_bits_;
  Results last_;
  std::vector<Scores> pooled_;
  /// For each result, whether zeros would have failed some probe.
  std::vector<bool> is_sighted_;
  std::map<std::string, std::vector<std::string>> refusals_;
};

}  // namespace

Account prove(Subject& subject, const passes::Places& places, std::span<const Argument> arguments,
              const ProofOptions& options) {
  check_probe_names(options);
  compare::precision_named(options.precision);
  if (options.is_deterministic && std::ranges::count(options.without, "repeats") > 0)
    throw Error("deterministic needs the probe 'repeats'");
  const Workshop workshop(subject, places, arguments, options.seed);
  return Prover(workshop, options).run();
}

}  // namespace twinproof::proof

#include "kit/prove/setting.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace twinproof::proof {
namespace {

using numeric::info_of;

Results run_or_explain(Setting& setting, Call::Callee callee) {
  try {
    return setting.tiles.call({callee}, setting.workshop.given());
  } catch (const CallFailed& failure) {
    if (callee == Call::Callee::kReference)
      throw Error(fmt::format("the reference raised {}", failure.what()));
    throw Error(fmt::format(
        "the reference does not run in fp64, where it raised {}; give `truth` a function that does",
        failure.what()));
  }
}

void find_working_type(const Workshop& workshop, const Results& reference, compare::Arithmetic& arithmetic) {
  arithmetic.working = ElementType::kFp64;
  const auto take = [&](ElementType type) {
    if (info_of(type).bytes > 1 && info_of(type).epsilon() > info_of(arithmetic.working).epsilon())
      arithmetic.working = type;
  };
  for (const Argument& argument : workshop.arguments()) {
    const ElementType type = argument.array.view.type;
    if (argument.role != Argument::Role::kGradient) take(type);
    arithmetic.has_fp8 = arithmetic.has_fp8 || (is_float(type) && info_of(type).bytes == 1);
  }
  if (arithmetic.working != ElementType::kFp64 && !arithmetic.has_fp8) return;
  for (const Result& result : reference) take(result.array.view.type);
  if (arithmetic.has_fp8) take(ElementType::kFp32);
}

void require_fp64(const Results& truth, const Results& reference, ElementType working) {
  if (const auto mismatch = mismatch_of_form(truth, reference, false))
    throw Error("in fp64, the reference " + *mismatch);
  for (size_t k = 0; k < truth.size(); ++k) {
    const numeric::ElementInfo& exact = info_of(truth[k].array.view.type);
    // A cast to a type that is coarser than the arguments' is part of what the reference means.
    if (exact.bytes == 8 || !exact.is_float() || exact.epsilon() > info_of(working).epsilon() ||
        exact.epsilon() < info_of(reference[k].array.view.type).epsilon())
      continue;
    throw Error(fmt::format(
        "the reference does not run in fp64: given fp64 arguments, it still returns {} as {}; give "
        "`truth` a function that does",
        truth[k].name, exact.name));
  }
}

/// Returns the largest share of the elements of one result that differ by more than fp64's own errors.
double share_moved(const Workshop& workshop, const Results& truth, const Results& moved,
                   const std::vector<double>& typical) {
  double most = 0;
  if (mismatch_of_form(moved, truth, true)) return 1;
  for (size_t k = 0; k < truth.size(); ++k) {
    const int64_t differing =
        workshop.differing(truth[k].array.view, moved[k].array.view, 0x1p-40 * typical[k], 0x1p-40);
    // Where all terms cancel, even fp64's errors are all that there is.
    if (typical[k] > 0x1p-40 * std::ranges::max(typical))
      most = std::max(most, static_cast<double>(differing) /
                                static_cast<double>(std::max<int64_t>(count_of(truth[k].array), 1)));
  }
  return most;
}

/// The shapes give a first guess at the longest sum. To move a few inputs and count the results that follow
/// then tells an elementwise kernel from a reduction of the same shapes.
int64_t count_terms(Setting& setting, const Results& truth) {
  const Workshop& workshop = setting.workshop;
  int64_t largest = 1;
  int64_t longest = 1;
  for (const Argument& argument : workshop.arguments()) {
    largest = std::max(largest, count_of(argument.array));
    for (const int64_t extent : argument.array.view.shape) longest = std::max(longest, extent);
  }
  int64_t fewest = largest;
  for (const Result& result : truth) {
    if (count_of(result.array) > 0 && is_float(result.array.view.type))
      fewest = std::min(fewest, count_of(result.array));
  }
  const int64_t by_shape = std::max(longest, largest / fewest);
  const bool has_products = setting.arithmetic.products != Products::kNone;
  const bool is_smooth =
      std::ranges::all_of(truth, [](const Result& r) { return r.array.view.type == ElementType::kFp64; });
  for (int64_t one_in = 32; is_smooth && 8 * one_in <= largest; one_in *= 16) {
    const Results moved = setting.tiles.call({Call::Callee::kTruth}, workshop.given(), [&](size_t i) {
      return Change{.kind = Change::Kind::kJitter,
                    .amount = 0x1p-8,
                    .share = 1.0 / static_cast<double>(one_in),
                    .limit = workshop.profile(i).largest,
                    .seed = workshop.seed_for("terms", one_in + i)};
    });
    const double share = share_moved(workshop, truth, moved, setting.typical);
    if (share == 0) break;
    if (share > 0.7) continue;
    const auto found = static_cast<int64_t>(-std::log(1 - share) * static_cast<double>(one_in)) + 1;
    return std::clamp(found, largest / fewest, has_products ? by_shape : largest);
  }
  return by_shape;
}

}  // namespace

std::optional<std::string> mismatch_of_form(const Results& results, const Results& reference,
                                            bool compares_types) {
  const auto names = [](const Results& all) {
    std::vector<std::string> list;
    for (const Result& result : all) list.push_back(result.name);
    return list.empty() ? "nothing" : fmt::to_string(fmt::join(list, ", "));
  };
  if (!std::ranges::equal(results, reference, {}, &Result::name, &Result::name))
    return fmt::format("gives {}, instead of {}", names(results), names(reference));
  for (size_t k = 0; k < results.size(); ++k) {
    const TensorView& own = results[k].array.view;
    const TensorView& wanted = reference[k].array.view;
    const auto gives = [&](const auto& what, const auto& instead) {
      return fmt::format("gives {} {}, instead of {}", results[k].name, what, instead);
    };
    if (own.shape != wanted.shape)
      return gives("the shape " + compare::bracketed(own.shape), compare::bracketed(wanted.shape));
    if (compares_types && own.type != wanted.type)
      return gives(fmt::format("as {}", info_of(own.type).name), info_of(wanted.type).name);
    if (own.device.describe() != wanted.device.describe())
      return gives("on " + own.device.describe(), wanted.device.describe());
  }
  return std::nullopt;
}

void study_reference(Setting& setting) {
  const Workshop& workshop = setting.workshop;
  try {
    const Values copies = workshop.copies(workshop.given());
    workshop.call({Call::Callee::kReference}, copies);
    if (const auto name = workshop.first_changed(workshop.given(), copies))
      throw Error(
          fmt::format("the reference writes to {}; if that is an output, list it in `mutates`", *name));
  } catch (const CallFailed& failure) {
    if (!failure.is_out_of_memory()) throw Error(fmt::format("the reference raised {}", failure.what()));
  }
  const Results reference = workshop.copies(run_or_explain(setting, Call::Callee::kReference));
  if (std::ranges::none_of(reference, [](const Result& result) { return count_of(result.array) > 0; }))
    throw Error("the reference returns no numbers; if it writes them to an argument, list that in `mutates`");
  compare::Arithmetic& arithmetic = setting.arithmetic;
  find_working_type(workshop, reference, arithmetic);
  const Results truth = workshop.copies(run_or_explain(setting, Call::Callee::kTruth));
  require_fp64(truth, reference, arithmetic.working);
  setting.is_exact = arithmetic.working != ElementType::kFp64 &&
                     std::ranges::equal(truth, reference, [&](const Result& t, const Result& r) {
                       return t.array.view.type == ElementType::kFp64 && count_of(t.array) >= 64 &&
                              workshop.differing(t.array.view, r.array.view, DBL_MIN) == 0;
                     });
  arithmetic.products = workshop.subject().products();
  for (const Result& result : truth)
    setting.typical.push_back(compare::profile_of(workshop.at(result.array.view), result.array.view).typical);
  const Results again = run_or_explain(setting, Call::Callee::kTruth);
  require_fp64(again, reference, arithmetic.working);
  if (share_moved(workshop, truth, again, setting.typical) > 0.01) {
    throw Error(
        "the reference gives other results each time, as with dropout or a state of its own, so there is no "
        "truth; pass its random "
        "numbers as an argument, or put a module in eval mode");
  }
  for (size_t i = 0; i < workshop.arguments().size(); ++i) {
    const Argument& argument = workshop.arguments()[i];
    if (argument.role == Argument::Role::kFree && !argument.is_output &&
        2 * workshop.profile(i).repeats > count_of(argument.array) &&
        (i == workshop.free_arguments().front() || argument.array.view.shape.size() > 1))
      arithmetic.has_equal_terms = true;
  }
  try {
    arithmetic.terms = count_terms(setting, truth);
  } catch (const CallFailed& failure) {
    throw Error(
        fmt::format("the reference raised {} on arguments that had moved a little; list those that must not "
                    "change in `fixed`",
                    failure.what()));
  }
}

}  // namespace twinproof::proof

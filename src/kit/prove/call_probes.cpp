#include "kit/prove/call_probes.h"

#include <fmt/format.h>

#include "base/text.h"
#include "kit/prove/layouts.h"

namespace twinproof::proof {
namespace {

/// All ones is NaN, which any arithmetic passes on. The other is huge, which a maximum passes on.
constexpr std::array<uint8_t, 2> kPoisons = {0xFF, 0x7B};
constexpr size_t kMostLaidOut = 6;

/// A twin may refuse a layout, as long as it does so aloud.
std::optional<Results> call_or_note(Trial& trial, Refusals& refusals, const Values& arguments,
                                    const Call& call = {}) {
  const Workshop& workshop = trial.workshop();
  try {
    return trial.call_twin(workshop.given(), arguments, call);
  } catch (const CallFailed& failure) {
    if (failure.is_out_of_memory()) throw;
    trial.mark_as_run();
    refusals[base::split(failure.what(), '\n').front()].push_back(trial.what());
    return std::nullopt;
  }
}

void probe_layout(Trial& trial, Refusals& refusals, const std::function<Values()>& lay_out) {
  const Values arguments = lay_out();
  if (const auto results = call_or_note(trial, refusals, arguments))
    trial.judge_layout(*results, arguments, lay_out);
}

}  // namespace

void probe_repeats(Trial& trial, bool wants_same_bits) {
  const Workshop& workshop = trial.workshop();
  const int count = trial.account().comparison.compared > (1 << 20) ? 32 : 64;
  const Values values = workshop.given();
  for (int nth = 1; nth <= count; ++nth) {
    trial.describe(fmt::format("the given values again, in call {} of {}, as in a race", nth, count));
    const Results results = trial.call_or_disprove(values, workshop.copies(values));
    if (!trial.judge_again(results, values) && wants_same_bits)
      trial.disprove({"the twin is not deterministic: the same arguments gave other bits"}, values);
  }
}

void probe_guards(Trial& trial, Refusals& refusals) {
  const Workshop& workshop = trial.workshop();
  const Values values = workshop.given();
  for (const bool is_of_outputs : {false, true}) {
    for (const uint8_t poison : kPoisons) {
      if (is_of_outputs && !workshop.subject().can_guard()) return;
      const char* filling = poison == kPoisons[0] ? "NaN" : "huge values";
      trial.describe(fmt::format(
          fmt::runtime(is_of_outputs ? "{} in and around the arrays that the twin allocates"
                                     : "{} just outside each argument, which the twin must not read"),
          filling));
      std::deque<Guarded> guarded;
      Values arguments;
      for (size_t i = 0; i < values.size(); ++i)
        arguments.push_back(guarded
                                .emplace_back(workshop, workshop.arguments()[i].name, workshop.like(i),
                                              &values[i].view, poison)
                                .array());
      const Call call = is_of_outputs ? guarded_call(workshop, guarded, poison) : Call{};
      const std::optional<Results> results = call_or_note(trial, refusals, arguments, call);
      if (!results) continue;
      for (const Guarded& array : guarded) {
        if (const auto breach = array.breach(workshop)) trial.disprove({*breach}, arguments);
      }
      trial.judge_again(*results, arguments);
    }
  }
}

/// One argument changes at a time, since the refusal of one could hide that another's strides are ignored.
void probe_layouts(Trial& trial, Refusals& refusals) {
  const Workshop& workshop = trial.workshop();
  const Values values = workshop.given();
  for (size_t i = 0; i < std::min(values.size(), kMostLaidOut); ++i) {
    for (const auto& [what, blank] : layouts_of(workshop.arguments()[i])) {
      trial.describe(workshop.arguments()[i].name + " " + what);
      probe_layout(trial, refusals, [&, &layout = blank] {
        Values arguments = workshop.copies(values);
        arguments[i] = workshop.copy(values[i].view, layout);
        return arguments;
      });
    }
  }
}

void probe_alignment(Trial& trial, Refusals& refusals) {
  const Workshop& workshop = trial.workshop();
  trial.describe("every argument one element past an aligned address");
  probe_layout(trial, refusals, [&] {
    Values arguments;
    for (const Argument& argument : workshop.arguments())
      arguments.push_back(workshop.copy(argument.array.view, unaligned(argument)));
    return arguments;
  });
}

}  // namespace twinproof::proof

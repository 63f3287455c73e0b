#include "kit/prove/timed_caller.h"

#include <algorithm>

#include "kit/prove/setting.h"

namespace twinproof::proof {

TimedCaller::TimedCaller(const Workshop& workshop, devices::Meter& meter, Call::Callee callee, bool is_cold)
    : workshop_(workshop),
      meter_(meter),
      callee_(callee),
      is_cold_(is_cold),
      held_(workshop.subject().held(callee)) {
  for (const auto& [array, may_change] : held_) {
    if (may_change) saved_.emplace_back(array.view, workshop.copy(array.view, packed_like(array.view)));
  }
}

const Results& TimedCaller::call(const Values& arguments) {
  std::vector<TensorView> inputs;
  for (const Array& array : arguments) inputs.push_back(array.view);
  for (const Held& one : held_) inputs.push_back(one.array.view);
  const bool inputs_are_on_the_host = std::ranges::all_of(inputs, &DeviceRef::is_host, &TensorView::device);
  if (is_cold_) {
    meter_.chill(lane_of(callee_), inputs);
  } else {
    for (const TensorView& input : inputs) workshop_.differing(input, input);  // This reads it.
  }
  const Results results = workshop_.call({callee_}, arguments, &meter_);
  keep(results);
  for (size_t k = 0; k < results.size(); ++k) {
    const auto holds_it = [&](const TensorView& input) { return lies_in(results[k].array.view, input); };
    kept_[k].is_view = results[k].is_view ||
                       distinct_bytes_of(results[k].array.view) < distinct_bytes_of(kept_[k].array.view) ||
                       std::ranges::any_of(inputs, holds_it);
  }
  // The next call will get the same memory for its results. A device's meter empties the whole cache.
  for (const Result& result : results) {
    if (is_cold_ && inputs_are_on_the_host && result.array.view.device.is_host())
      meter_.chill(lane_of(callee_), {&result.array.view, 1});
  }
  for (const auto& [view, copy] : saved_) workshop_.at(view).run(passes::copying(copy.view, view));
  return kept_;
}

/// The copies are made into the same arrays each time, so that both sides find the allocator in one state.
void TimedCaller::keep(const Results& results) {
  if (mismatch_of_form(results, kept_, true)) {
    kept_.clear();
    meter_.excuse([&] {
      for (const Result& result : results)
        kept_.push_back({result.name, workshop_.subject().allocate(packed_like(result.array.view))});
    });
  }
  for (size_t k = 0; k < results.size(); ++k) workshop_.snapshot(results[k].array.view, kept_[k].array.view);
}

}  // namespace twinproof::proof

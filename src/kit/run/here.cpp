// Running a suite's entries on this machine, with a thread for each queue.
#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <thread>

#include "base/machine.h"
#include "kit/report/result_folder.h"
#include "kit/run/run.h"

namespace twinproof::run {
namespace {

using report::EntryResult;
using report::Verdict;

class LocalRun {
 public:
  explicit LocalRun(Run& run)
      : run_(run),
        scratch_(report::ResultFolder::scratch_of(run.options.own_folder())),
        turns_(run.options.locks, scratch_, run.interrupt),
        context_{run.options.out, scratch_,       run.interrupt, run.observer, run.secrets,
                 turns_,          run.provenance, run.workspace, run.code} {}

  void run_all() {
    const std::vector<size_t>& places = run_.portion.places;
    run_.result.host.backends = run_.suite.open(context_, places);
    std::map<std::string, std::vector<size_t>> queues;
    for (size_t i = 0; i < places.size(); ++i) {
      if (const auto queue = run_.suite.queue_of(places[i])) {
        queues[*queue].push_back(i);
      } else {
        settle(i, false);
      }
    }
    const auto work_off = [&](const std::vector<size_t>& queue) {
      for (const size_t i : queue) settle(i, true);
    };
    // The first queue stays on the caller's thread, which some device runtimes insist on.
    std::vector<std::jthread> workers;
    for (const auto& [name, queue] : queues | std::views::drop(1)) workers.emplace_back(work_off, queue);
    if (!queues.empty()) work_off(queues.begin()->second);
  }

 private:
  void settle(size_t index, bool can_run) {
    EntryResult& entry = run_.result.entries[index];
    if (can_run && run_.interrupt.raised()) {  // Its folder stays as it is, for --resume.
      entry.reason = "interrupted before it ran";
    } else {
      try {
        entry = kept_or_fresh(entry, run_.portion.places[index], can_run);
      } catch (const std::exception& error) {
        entry.reason = error.what();
        run_.conclude(entry);
      }
    }
    run_.observer.finished(entry);
  }

  EntryResult kept_or_fresh(const EntryResult& names, size_t place, bool can_run) {
    std::string recipe;
    if (can_run) {
      // Hashing files must not disturb somebody's timing.
      const devices::Turn turn = context_.take_turn("", names.row, names.backend);
      recipe = recipe_of(place, run_.result.host.backends.at(names.backend));
      if (auto kept = earlier_result(names, recipe)) return std::move(*kept);
    }
    const std::string time = base::utc_time("%FT%TZ");
    const auto started = std::chrono::steady_clock::now();
    EntryResult result = run_.suite.run(place);
    result.seconds = base::Seconds(std::chrono::steady_clock::now() - started).count();
    result.recipe = recipe;
    result.time = time;
    run_.conclude(result);
    run_.keep(result);
    return result;
  }

  std::string recipe_of(size_t place, const report::BackendRecord& backend) {
    const report::DeviceRecord device = backend.device.value_or(report::DeviceRecord{});
    return base::hash_text(
        base::shell_words({run_.suite.recipe_of(place, run_.provenance), run_.result.host.name, device.name,
                           device.uuid, device.driver, device.lock, backend.engine}));
  }

  /// An ERROR or a skip may be the machine's fault, and is tried again.
  std::optional<EntryResult> earlier_result(const EntryResult& names, const std::string& recipe) {
    if (!run_.journal || !run_.journal->earlier.contains(names.folder)) return std::nullopt;
    EntryResult result = run_.journal->earlier.at(names.folder);
    if (result.recipe != recipe || result.verdict == Verdict::kSkip ||
        std::ranges::count(result.steps, Verdict::kSkip, &report::StepResult::verdict) > 0 ||
        !run_.still_holds(result))
      return std::nullopt;
    result.what = run_.secrets.mask(names.what);
    result.reused = true;
    return result;
  }

  Run& run_;
  std::filesystem::path scratch_;
  devices::Turns turns_;
  Context context_;
};

}  // namespace

void run_here(Run& run) { LocalRun(run).run_all(); }

}  // namespace twinproof::run

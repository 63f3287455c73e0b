#include "kit/prove/limits.h"

#include <algorithm>

#include "kit/timing/floor.h"

namespace twinproof::proof {
namespace {

/// Returns a share of an argument's elements on which the truth depends, which is too high once in thousands
/// of times (by Hoeffding's bound). A kernel may well read only a few rows of a table.
double share_needed(Setting& setting, size_t argument, const Results& truth) {
  constexpr int kTrials = 24;
  constexpr int kByChance = 10;
  const Workshop& workshop = setting.workshop;
  const int64_t count = count_of(workshop.arguments()[argument].array);
  int moved = 0;
  for (int trial = 0; trial < kTrials && trial - moved < kTrials - kByChance; ++trial) {
    const auto place = static_cast<int64_t>(workshop.seed_for("needed", 64 * trial + argument) % count);
    const Results results = setting.tiles.call({Call::Callee::kTruth}, workshop.given(), [&](size_t i) {
      if (i != argument) return Change{};
      return Change{.kind = Change::Kind::kSlice,
                    .amount = 4 * std::max(workshop.profile(i).largest, workshop.scale(i)),
                    .slice = {1, count, place, 1}};
    });
    if (mismatch_of_form(results, truth, true)) return 0;
    bool has_moved = false;
    for (size_t k = 0; k < truth.size() && !has_moved; ++k) {
      has_moved = workshop.differing(truth[k].array.view, results[k].array.view, 0x1p-36 * setting.typical[k],
                                     0x1p-36) > 0;
    }
    moved += has_moved ? 1 : 0;
  }
  return std::max(moved - kByChance, 0) / static_cast<double>(kTrials);
}

}  // namespace

double bytes_written_in(const Results& results) {
  double bytes = 0;
  for (const Result& result : results) bytes += result.is_view ? 0 : distinct_bytes_of(result.array.view);
  return bytes;
}

std::optional<std::string> breach_of_the_floor(Setting& setting, double seconds, const Results& results,
                                               const devices::MeterFacts& facts,
                                               const TimingOptions& options) {
  const auto breach = [&](const timing::Traffic& traffic) -> std::optional<std::string> {
    const double floor = timing::floor_of(traffic, facts, options.is_cold);
    if (seconds >= floor) return std::nullopt;
    return timing::below_the_floor("the twin seems to take", seconds, traffic.read + traffic.written, floor) +
           ", so its work is done where it is not timed";
  };
  if (options.bytes > 0) return breach({0, options.bytes});
  const double written = bytes_written_in(results);
  // Arguments that no probe changes are left out, since a twin may prepare them once.
  const Workshop& workshop = setting.workshop;
  std::vector<size_t> inputs = workshop.free_arguments();
  std::erase_if(inputs, [&](size_t i) { return workshop.arguments()[i].is_output; });
  const auto traffic = [&](const std::function<double(size_t)>& share) {
    double read = 0;
    for (const size_t i : inputs) read += share(i) * distinct_bytes_of(workshop.arguments()[i].array.view);
    return timing::Traffic{read, written};
  };
  if (!breach(traffic([](size_t) { return 1; }))) return std::nullopt;
  if (auto of_results = breach({0, written}); of_results || std::ranges::any_of(results, &Result::is_view))
    return of_results;  // A view depends on values that need not be read.
  try {
    const Results truth = workshop.copies(setting.tiles.call({Call::Callee::kTruth}, workshop.given()));
    return breach(traffic([&](size_t i) { return share_needed(setting, i, truth); }));
  } catch (const DeviceFault&) {
    throw;
  } catch (const CallFailed&) {
    return std::nullopt;  // The reference refuses such values.
  }
}

double arithmetic_limit(const Setting& setting, const Workshop& workshop, devices::Meter& meter,
                        const DeviceRef& device) {
  constexpr int kCalls = 5;
  const compare::Arithmetic& arithmetic = setting.arithmetic;
  if (arithmetic.has_fp8) return 0;
  // Matrix units take TF32 at half the rate of 16-bit types.
  const bool is_narrowed =
      arithmetic.precision && arithmetic.working == ElementType::kFp32 && !device.is_host();
  const double factor = is_narrowed && setting.options.precision == "tf32" ? 0.5 : 1;
  const ElementType type = is_narrowed ? ElementType::kFp16 : arithmetic.working;
  const int64_t side = device.is_host() ? 768 : 4096;
  const Blank blank = blank_of(TensorView(nullptr, type, {side, side}).on(device));
  Values matrices;
  for (uint64_t seed = 0; seed < 2; ++seed) {
    // Zeros would draw less power than real values, and so run faster.
    const TensorView& view = matrices.emplace_back(workshop.subject().allocate(blank)).view;
    workshop.at(view).start(passes::filling(view, 0));
    workshop.at(view).run(
        passes::copying(view, view, {.kind = Change::Kind::kJitter, .offset = 0.1, .seed = seed << 32}));
  }
  meter.begin();
  try {
    for (int i = 0; i < kCalls; ++i) {
      meter.measure(devices::Lane::kLimit,
                    [&](const Timer&) { workshop.subject().multiply(matrices[0], matrices[1]); });
    }
  } catch (const CallFailed&) {
    return 0;
  }
  const double least =
      std::ranges::min(meter.end().of(devices::Lane::kLimit), {}, &devices::Reading::seconds).seconds;
  return least > 0 ? factor * 2 * static_cast<double>(side * side * side) / least : 0;
}

}  // namespace twinproof::proof

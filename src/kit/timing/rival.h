// These judge a time against another. They time nothing themselves.
#pragma once

#include <optional>
#include <string>

#include "kit/report/results.h"

namespace twinproof::timing {

/// The time of another build or of a baseline.
struct Rival {
  report::Series series;
  bool is_interleaved = false;
  /// A reason why the rival's time may be unfairly long, which rules out "faster" and a PASS.
  std::string flatters;
  /// A reason why our time may be unfairly long, which rules out "slower" and a FAIL.
  std::string handicaps;
  /// The interval of the ratio is widened by this share on each side.
  double bias = 0;
  /// Whether it is a command's time, for which the advice may name the flags of `twinproof run`.
  bool is_of_a_command = false;

  /// Says why the two times cannot be compared at all.
  void rule_out(std::string reason) {
    series.estimate.reset();
    series.unresolved = std::move(reason);
  }
};

struct Judgement {
  enum class Limit : uint8_t { kUndecided, kKept, kBroken };

  report::Change change;
  Limit limit = Limit::kUndecided;
  /// Unless the limit is kept, this says what is known about it, and what to do if it is undecided.
  std::string account;
  /// This is true if more samples of ours would be of no use.
  bool is_settled = false;
};

/// With `max_slowdown`, the interval is a sequential one, and holds wherever sampling stops.
Judgement judge(const report::Series& ours, const Rival& rival, std::optional<double> max_slowdown = {});

/// A time that is to serve as a baseline has at least so many samples.
constexpr size_t kFewestStored = 12;
bool is_fit_to_store(const report::Series& series, double max_slowdown);

/// The note of a step whose card was open in another process starts with this.
constexpr const char* kCompanyNote = "also on the card: ";
bool shared_its_card(const report::StepResult& step);

/// Whether an entry's times may serve as a baseline.
bool has_true_times(const report::EntryResult& entry);

/// Returns the time of a baseline's step, with what stands against comparing it with `now`.
Rival stored_rival(const report::StepResult& earlier, const report::Timing& now, bool has_company);

}  // namespace twinproof::timing

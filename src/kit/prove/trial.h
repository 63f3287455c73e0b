// A Trial is one proof in progress. It makes the twin's calls, has them judged, and keeps the account. It
// knows the probes on values like the given ones; prover.cpp and call_probes.cpp drive it through the others.
#pragma once

#include "kit/prove/account.h"
#include "kit/prove/value_probes.h"

namespace twinproof::proof {

constexpr const char* kReusesItsBuffer =
    "a later call of the twin overwrites the result of an earlier one, as when it reuses its output buffer";

/// Ends the probes. The account then says why.
struct Disproof {};

class Trial {
 public:
  Trial(const Workshop& workshop, const ProofOptions& options) : workshop_(workshop), options_(options) {}

  /// Says which probe the next calls belong to, and the words that complete "with …".
  void begin(const std::string& probe, const std::string& what = "");
  void describe(std::string what) { what_ = std::move(what); }
  const std::string& what() const { return what_; }
  const std::string& probe() const { return probe_; }
  void mark_as_run();
  void note(const std::string& text);
  [[noreturn]] void disprove(Finding finding, const Values& arguments);

  /// This comes first, and studies the reference.
  void given_values();
  void new_values();
  void other_values(const ValueProbe& probe);

  /// Calls the twin on `arguments`, which hold `values`. Throws CallFailed if the twin refuses them.
  Results call_twin(const Values& values, const Values& arguments, const Call& call = {});
  /// Makes the same checks around a call that `invoke` makes, with the passes of `workshop`.
  void watch_twin(const Values& values, const Values& arguments, const std::function<void()>& invoke,
                  const Workshop& workshop);
  /// This is for values that the reference accepts.
  Results call_or_disprove(const Values& values, const Values& arguments);
  /// Judges another call on the given values, and returns whether it gave the bits of the first.
  bool judge_again(const Results& results, const Values& arguments);
  /// Does the same for a call whose arguments `lay_out` made, with which the reference may itself err more.
  void judge_layout(const Results& results, const Values& arguments, const std::function<Values()>& lay_out);
  /// Judges the results of a call on values of the given kind. Throws CallFailed if the reference does.
  void judge_timed(const Values& values, const Results& results);
  /// Throws Error if zeros would have passed every probe.
  void require_sight();

  const Workshop& workshop() const { return workshop_; }
  std::optional<Setting>& setting() { return setting_; }
  const Results& first_results() const { return first_bits_; }
  Account& account() { return account_; }

 private:
  void study(const Results& twin);
  std::optional<Oracle> oracle_for(const Values& values, const Conditions& conditions,
                                   const std::string& name);
  void judge(Oracle& oracle, const Results& results, const Values& arguments,
             const Conditions* seeks_causes = nullptr);
  void pool(Oracle& oracle, const Values& values, int rounds);
  bool is_chance(size_t result, const compare::Objection& objection);
  bool is_noise_around_zero(size_t result) const;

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
  std::vector<compare::Scores> pooled_;
  /// For each result, whether zeros would have failed some probe.
  std::vector<bool> is_sighted_;
};

}  // namespace twinproof::proof

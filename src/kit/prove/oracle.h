// An Oracle judges results for one set of values. It starts with one run of each kind, which is enough for
// most right twins, and runs the reference many more times before it rejects one.
#pragma once

#include "kit/prove/setting.h"

namespace twinproof::proof {

/// How a probe's values stand to the given ones.
struct Conditions {
  bool is_coarse = false;
  /// So many arguments were made so many times larger; or all were made smaller, if this is under 1.
  double magnification = 1;
  size_t magnified = 0;
  bool has_equal_terms = false;
  /// Whether the values were only multiplied by a power of two.
  bool is_scaling = false;
};

/// Why a twin is not right.
struct Finding {
  /// A sentence, for what is wrong with a call as a whole.
  std::string fault;
  /// Otherwise, the result whose values are wrong.
  size_t result = 0;
  std::optional<compare::Objection> objection = {};
  compare::KeyDifference difference = {};
  /// The typical error, as a share of the typical value.
  double relative_error = 0;
};

/// Returns the share of a result by which a right twin may err further because its arguments are larger, as
/// when it saves a logsumexp, whose rounding error an exponential turns into a factor.
double magnified_error(const Setting& setting, const Conditions& conditions);

class Oracle {
 public:
  /// Throws CallFailed if the reference does. `name` seeds its runs.
  Oracle(Setting& setting, Values values, const Conditions& conditions, std::string name);

  std::optional<Finding> judge(const Results& twin);
  /// Returns the finding for an objection that was reached elsewhere.
  Finding explain(const Results& twin, size_t result, const compare::Objection& objection) const;
  /// Counts the errors of other right results for the same values as explained.
  void explain_also(const Results& right);
  /// Runs the reference until it has done so `runs` times in each way.
  void refine(int runs);

  /// Weighs one of the twin's results, which has the reference's form.
  compare::Scores weigh(const Results& twin, size_t result) const;
  /// The scores of the last call that passed.
  const std::vector<compare::Scores>& scores() const { return scores_; }
  const compare::Envelope& envelope(size_t result) const { return envelopes_[result]; }
  const Values& values() const { return values_; }
  /// Returns the typical error of one result, as a share of its typical value.
  double relative_error(const Results& twin, size_t result) const;

 private:
  compare::Model model_for(size_t result, ElementType type) const;
  /// Returns nothing if the call fails or gives results of another form.
  std::optional<Results> try_call(const Call& call, const Values& values, const Changes& changes = {});
  std::optional<Finding> repeated_index(const Results& twin) const;
  void add_shifts();
  void add_nearby();
  void add_others(const Values& values, const std::vector<TensorView>& truths, bool disturbs);

  Setting& setting_;
  const Workshop& workshop_;
  Values values_;
  Conditions conditions_;
  std::string name_;
  compare::Arithmetic arithmetic_;
  Results form_;  // These have no memory.
  std::vector<compare::Envelope> envelopes_;
  std::vector<compare::Scores> scores_;
  int runs_ = 0;
};

}  // namespace twinproof::proof

// The judge decides every comparison. files.cpp and compare_trees hand it each kind of result as pairs of
// tensors. It picks their tolerances from the rules, checks each Pair, calls find_decoy on those that pass
// and explain/ on those that differ, and gathers the findings in a Comparison.
#pragma once

#include <functional>
#include <set>

#include "kit/compare/core/comparison.h"
#include "kit/compare/explain/audit.h"
#include "kit/compare/judge/rules.h"
#include "kit/compare/judge/worth.h"

namespace twinproof::compare {

class Judge {
 public:
  /// Throws for a tolerance that makes no sense. The rules must outlive this.
  explicit Judge(const Rules& rules);

  struct Name {
    std::string key;
    std::string pointer;  // This is empty outside a JSON value.
  };

  /// The tolerances that a value must meet: none if it is not judged, several only if patterns tie.
  using Bounds = std::vector<const Tolerance*>;
  Bounds bounds_of(const Name& name) const;
  /// Records that the patterns which match `name` have met something that could fail.
  void count_matches(const Name& name);
  bool has_matches() const { return !matched_.empty(); }

  /// Says that the values which follow lie in this file of a folder.
  void enter(std::string file) { file_ = std::move(file); }

  struct Series {
    std::string title;
    Tensor expected;
    Tensor actual;
    Bounds bounds;
    /// The noun for an index if there is only one axis.
    std::string unit = "element";
    /// If set, this describes an element in place of its coordinates and its two values.
    std::function<Mismatch(int64_t)> describe;
    /// This is false for values that merely belong together, in which no pattern and no decoy but zeros means
    /// anything.
    bool has_order = true;
    /// This is false for plain bytes, whose differences have no size.
    bool are_numbers = true;
    /// This is set for text, since the types of its tensors do not tell.
    std::optional<bool> are_integers = {};
    Worth worth = Worth::kResult;
  };

  /// Returns whether anything in the series could have failed.
  bool judge(const Series& series);
  /// Judges a named tensor, if the rules select it.
  void judge(const std::string& name, const Tensor& expected, const Tensor& actual);

  /// Counts equal values that are not numbers, such as texts.
  void count_equal(uint64_t count, Worth worth = Worth::kResult);
  /// Counts a list, a tensor or a file that is empty on both sides.
  void count_empty(const std::string& title);
  void fault_no_number(const std::string& title);
  void add(KeyDifference difference);
  void fault(const std::string& text);
  void warn(const std::string& text);

  Comparison finish() &&;

 private:
  struct DecoyRecord {
    uint64_t tried = 0;
    uint64_t identical = 0;
    std::vector<std::string> passed_in;
  };

  /// The findings for a series under one choice of bounds.
  struct Outcome {
    Totals totals;
    std::optional<KeyDifference> difference;
    std::string fault;
    std::string warning;
    std::array<DecoyFate, kDecoys.size()> fates{};
    std::string check;  // This names the tolerance and the key, for the audit.
  };

  /// Integers under the general tolerance, which wait until it is known whether floats stand beside them.
  struct Integers {
    std::string file;
    Outcome beside_floats;
    Outcome alone;
  };

  bool matches(const std::string& pattern, const Name& name) const;
  std::string placed(const std::string& text) const;
  /// `identical` spares the pass over two sides that are known to be the same.
  Outcome assess(const Series& series, const Bounds& bounds, const Totals* identical = nullptr) const;
  Totals judge_integers(const Series& series);
  void record(Outcome outcome);
  void report_emptiness();
  void report_audit();

  const Rules& rules_;
  std::string file_;
  Comparison result_;
  uint64_t numbers_ = 0;
  /// The tolerances that were not given for any key in particular.
  std::set<const Tolerance*> general_;
  bool selects_all_ = false;
  bool has_floats_ = false;
  std::vector<Integers> integers_;
  Worth worth_ = Worth::kBookkeeping;  // The highest worth so far.
  std::string first_empty_;
  size_t rejected_keys_ = 0;
  std::set<std::string> matched_;
  std::array<DecoyRecord, kDecoys.size()> decoys_;
};

Comparison compare_pair(const Tensor& expected, const Tensor& actual, const Rules& rules);

}  // namespace twinproof::compare

// The one comparison engine. Every kind of result is handed to it as pairs of tensors.
#pragma once

#include <functional>
#include <set>

#include "compare/audit.h"
#include "compare/comparison.h"
#include "compare/rules.h"
#include "compare/worth.h"

namespace twinproof::compare {

class Judge {
 public:
  /// Throws for a tolerance that makes no sense. The rules must outlive this.
  explicit Judge(const Rules& rules);

  /// What a value is called, for the rules' keys.
  struct Name {
    std::string key;
    std::string pointer;  // in a JSON value
  };

  /// The tolerances that a value must meet: none if it is not judged, several only if patterns tie.
  using Bounds = std::vector<const Tolerance*>;
  Bounds bounds_of(const Name& name) const;
  /// Records that the patterns which match `name` have met something that could fail.
  void count_matches(const Name& name);
  bool has_matches() const { return !matched_.empty(); }

  /// What follows lies in this file of a folder.
  void enter(std::string file) { file_ = std::move(file); }

  struct Series {
    std::string title;
    Tensor expected;
    Tensor actual;
    Bounds bounds;
    /// What an index counts if there is only one axis.
    std::string unit = "element";
    /// In place of an element's coordinates and its two values.
    std::function<Mismatch(int64_t)> describe;
    /// False for values that merely belong together, in which no pattern and no decoy but zeros means
    /// anything.
    bool has_order = true;
    /// False for plain bytes, whose differences have no size.
    bool are_numbers = true;
    /// For text, whose tensors' types do not tell.
    std::optional<bool> are_integers = {};
    Worth worth = Worth::kResult;
  };

  /// Returns whether anything in it could have failed.
  bool judge(const Series& series);
  /// A tensor by name, if the rules select it.
  void judge(const std::string& name, const Tensor& expected, const Tensor& actual);

  /// Values that are no numbers, such as texts, and were equal.
  void count_equal(uint64_t count, Worth worth = Worth::kResult);
  /// A list, a tensor or a file that is empty on both sides.
  void count_empty(const std::string& title);
  /// Fails a key that holds no number on either side.
  void fault_no_number(const std::string& title);
  /// A difference that was found some other way.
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

  /// What a series adds to the result under one choice of bounds.
  struct Outcome {
    Totals totals;
    std::optional<KeyDifference> difference;
    std::string fault;
    std::string warning;
    std::array<DecoyFate, kDecoys.size()> fates{};
    std::string check;  // the tolerance and the key, for the audit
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
  Worth worth_ = Worth::kBookkeeping;  // the highest so far
  std::string first_empty_;
  size_t rejected_keys_ = 0;
  std::set<std::string> matched_;
  std::array<DecoyRecord, kDecoys.size()> decoys_;
};

/// One pair of tensors, whole.
Comparison compare_pair(const Tensor& expected, const Tensor& actual, const Rules& rules);

}  // namespace twinproof::compare

#include "twinproof/compare.h"

#include "compare/files.h"
#include "compare/judge.h"
#include "numeric/ieee_arithmetic.h"
#include "report/comparison_report.h"

namespace twinproof {
namespace {

compare::Rules rules_of(const Tolerance& tolerance, Audit audit) {
  return {tolerance, {}, audit == Audit::kOn ? compare::WeakCheck::kFail : compare::WeakCheck::kIgnore};
}

/// Two views of one buffer in different orders, as of a matrix and its transpose, can differ.
void refuse_same_memory(const compare::Tensor& expected, const compare::Tensor& actual) {
  if (expected.count() == 0 || expected.data != actual.data || expected.type != actual.type) return;
  const std::array merged = {expected.merged(), actual.merged()};
  if (expected.shape == actual.shape && merged[0].shape == merged[1].shape &&
      merged[0].strides == merged[1].strides)
    throw Error("the expected and the actual tensor are the same memory, so comparing them could not fail");
}

}  // namespace

struct Report::State {
  compare::Comparison comparison;
  std::string subject;
};

bool Report::passed() const { return state_->comparison.passed(); }
uint64_t Report::rejected() const { return state_->comparison.rejected; }
std::string Report::text() const { return report::terminal(state_->comparison, false); }
std::string Report::json() const { return report::json(state_->comparison); }
std::string Report::html() const { return report::html(state_->comparison, state_->subject); }

Report compare_tensors(const TensorView& expected, const TensorView& actual, const Tolerance& tolerance,
                       Audit audit) {
  const numeric::IeeeArithmetic ieee;
  const std::array sides = {compare::Tensor::of(expected), compare::Tensor::of(actual)};
  refuse_same_memory(sides[0], sides[1]);
  return Report(std::make_shared<Report::State>(
      Report::State{compare::compare_pair(sides[0], sides[1], rules_of(tolerance, audit)), "Two tensors"}));
}

Report compare_paths(const std::filesystem::path& expected, const std::filesystem::path& actual,
                     const Tolerance& tolerance, Audit audit) {
  const numeric::IeeeArithmetic ieee;
  compare::refuse_same_file(expected, actual);
  return Report(std::make_shared<Report::State>(
      Report::State{compare::compare_files({expected}, {actual}, rules_of(tolerance, audit)),
                    actual.string() + " against " + expected.string()}));
}

}  // namespace twinproof

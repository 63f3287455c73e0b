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
  return Report(std::make_shared<Report::State>(
      Report::State{compare::compare_pair(compare::Tensor::of(expected), compare::Tensor::of(actual),
                                          rules_of(tolerance, audit)),
                    "Two tensors"}));
}

Report compare_paths(const std::filesystem::path& expected, const std::filesystem::path& actual,
                     const Tolerance& tolerance, Audit audit) {
  const numeric::IeeeArithmetic ieee;
  return Report(std::make_shared<Report::State>(
      Report::State{compare::compare_files({expected}, {actual}, rules_of(tolerance, audit)),
                    actual.string() + " against " + expected.string()}));
}

}  // namespace twinproof

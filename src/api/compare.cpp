#include "twinproof/compare.h"

#include <fmt/format.h>

#include "kernels/gpu/module.h"
#include "kernels/gpu/transfer.h"
#include "kit/compare/files.h"
#include "kit/compare/judge/judge.h"
#include "kit/report/comparison_report.h"
#include "numeric/ieee_arithmetic.h"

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

/// Copies all that lies between the tensor's lowest and highest element, so that its strides still hold.
compare::Tensor downloaded(compare::Tensor tensor, const DeviceRef& where) {
  int64_t before = 0;
  int64_t bytes = tensor.element_bytes();
  for (const size_t axis : tensor.long_axes()) {
    const int64_t reach = tensor.strides[axis] * (tensor.shape[axis] - 1);
    if (__builtin_add_overflow(bytes, std::abs(reach), &bytes)) throw Error("no tensor can have its strides");
    before += std::max<int64_t>(-reach, 0);
  }
  const std::span from(tensor.data - before, static_cast<size_t>(bytes));
  const auto device = gpu::Module::find(where.backend).open_device(where.index);
  gpu::Downloader downloader(*device);
  const auto stream = gpu::stream_after(*device, where.stream);
  if (!gpu::reaches_all(*stream, from))
    throw Error("it is not in that device's memory; check its address, shape and strides");
  const auto copy = std::make_shared<std::vector<std::byte>>(from.size());
  downloader.copy(*stream, *copy, from.data());
  tensor.data = copy->data() + before;
  tensor.owner = copy;
  return tensor;
}

compare::Tensor on_host(const compare::Tensor& tensor, const DeviceRef& where, const char* side) {
  try {
    return where.is_host() || tensor.count() == 0 ? tensor : downloaded(tensor, where);
  } catch (const Error& error) {
    throw Error(fmt::format("could not read the {} tensor on {}: {}", side, where.describe(), error.what()));
  }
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
  return Report(std::make_shared<Report::State>(Report::State{
      compare::compare_pair(on_host(sides[0], expected.device, "expected"),
                            on_host(sides[1], actual.device, "actual"), rules_of(tolerance, audit)),
      "Two tensors"}));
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

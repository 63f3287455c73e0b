#include "twinproof/compare.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/open_devices.h"
#include "api/report.h"
#include "kit/compare/in_place.h"
#include "kit/compare/judge/judge.h"
#include "kit/compare/truth.h"
#include "kit/report/comparison_report.h"
#include "kit/report/formats.h"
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

/// Smaller tensors are copied to the host, whose report says more.
constexpr int64_t kFewestInPlace = 1 << 16;

/// One side of a comparison, on the host or on a device.
class Side {
 public:
  /// Throws unless the view makes sense, and its device holds it.
  Side(const TensorView& view, const char* name, OpenDevices& devices)
      : view_(view), tensor_(compare::Tensor::of(view)), name_(name), devices_(devices.state()) {
    if (view.device.is_host() || tensor_.count() == 0) return;
    naming([&] {
      if (!devices_.device(view.device).reaches(span()))
        throw Error("it is not in that device's memory; check its address, shape and strides");
    });
  }

  const compare::Tensor& tensor() const { return tensor_; }

  /// Returns the device at which passes can take this side and the others, if there is one.
  gpu::DevicePlace* shared_place(std::initializer_list<const Side*> others) const {
    const DeviceRef& where = view_.device;
    const auto is_here = [&](const Side* side) {
      return side->view_.device.describe() == where.describe() && side->view_.device.stream == where.stream &&
             passes::Operand::takes(side->view_);
    };
    if (where.is_host() || tensor_.count() == 0 || !is_here(this) || !std::ranges::all_of(others, is_here))
      return nullptr;
    gpu::DevicePlace& place = devices_.device(where);
    return place.can_run_passes() ? &place : nullptr;
  }

  /// From a device, this copies all that lies between the lowest and the highest element, so that the strides
  /// still hold.
  compare::Tensor on_host() const {
    compare::Tensor tensor = tensor_;
    if (view_.device.is_host() || tensor.count() == 0) return tensor;
    naming([&] {
      const std::span<const std::byte> from = span();
      const auto copy = std::make_shared<std::vector<std::byte>>(
          devices_.device(view_.device).fetch({from.data(), ElementType::kUint8, {std::ssize(from)}}));
      tensor.data = copy->data() + (tensor.data - from.data());
      tensor.owner = copy;
    });
    return tensor;
  }

 private:
  std::span<const std::byte> span() const {
    int64_t before = 0;
    int64_t bytes = tensor_.element_bytes();
    for (const size_t axis : tensor_.long_axes()) {
      const int64_t reach = tensor_.strides[axis] * (tensor_.shape[axis] - 1);
      if (__builtin_add_overflow(bytes, std::abs(reach), &bytes))
        throw Error("no tensor can have its strides");
      before += std::max<int64_t>(-reach, 0);
    }
    return {tensor_.data - before, static_cast<size_t>(bytes)};
  }

  void naming(const std::function<void()>& work) const {
    try {
      work();
    } catch (const Error& error) {
      throw Error(fmt::format("could not read the {} tensor on {}: {}", name_, view_.device.describe(),
                              error.what()));
    }
  }

  const TensorView& view_;
  compare::Tensor tensor_;
  const char* name_;
  OpenDevices::State& devices_;
};

Report report_of(compare::Comparison comparison) {
  return Report(std::make_shared<Report::State>(Report::State{std::move(comparison), "Two tensors"}));
}

}  // namespace

OpenDevices::OpenDevices() : state_(std::make_unique<State>()) {}
OpenDevices::~OpenDevices() = default;

bool Report::passed() const { return state_->comparison.passed(); }
uint64_t Report::rejected() const { return state_->comparison.rejected; }
std::string Report::text() const { return report::terminal(state_->comparison, false); }
std::string Report::json() const { return report::json(state_->comparison); }
std::string Report::html() const { return report::html(state_->comparison, state_->subject); }

std::string Report::record() const {
  report::StepResult step = state_->step;
  step.is_check = true;
  step.comparison = state_->comparison;
  step.verdict = passed() ? report::Verdict::kPass : report::Verdict::kFail;
  if (!passed()) step.problems.push_back(state_->comparison.summary());
  return report::record_of(step);
}

Report compare_tensors(const TensorView& expected, const TensorView& actual, const Tolerance& tolerance,
                       Audit audit) {
  OpenDevices devices;
  return compare_tensors(expected, actual, tolerance, audit, devices);
}

Report compare_tensors(const TensorView& expected, const TensorView& actual, const Tolerance& tolerance,
                       Audit audit, OpenDevices& devices) {
  const numeric::IeeeArithmetic ieee;
  const std::array sides = {Side(expected, "expected", devices), Side(actual, "actual", devices)};
  refuse_same_memory(sides[0].tensor(), sides[1].tensor());
  if (audit == Audit::kOff && sides[0].tensor().count() >= kFewestInPlace) {
    if (gpu::DevicePlace* place = sides[0].shared_place({&sides[1]})) {
      if (auto accepted = compare::accept_in_place(*place, expected, actual, tolerance))
        return report_of(std::move(*accepted));
    }
  }
  return report_of(compare::compare_pair(sides[0].on_host(), sides[1].on_host(), rules_of(tolerance, audit)));
}

Report compare_with_truth(const TensorView& expected, const TensorView& actual, const TensorView& truth,
                          const Rounding& rounding) {
  const numeric::IeeeArithmetic ieee;
  OpenDevices devices;
  const std::array sides = {Side(expected, "expected", devices), Side(actual, "actual", devices),
                            Side(truth, "true", devices)};
  refuse_same_memory(sides[0].tensor(), sides[1].tensor());
  refuse_same_memory(sides[2].tensor(), sides[1].tensor());
  if (gpu::DevicePlace* place = sides[0].shared_place({&sides[1], &sides[2]}))
    return report_of(compare::compare_with_truth(*place, truth, expected, actual, rounding));
  return report_of(
      compare::compare_with_truth(sides[2].on_host(), sides[0].on_host(), sides[1].on_host(), rounding));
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

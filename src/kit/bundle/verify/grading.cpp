#include "kit/bundle/verify/grading.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "kit/compare/judge/judge.h"

namespace twinproof::bundle {
namespace {

/// These are hipDNN's own figures. Each is both the absolute and the relative bound.
struct NodeTolerance {
  std::string_view type;
  double wide;  // It applies to float and double.
  double half;
  double bfloat16;
};

constexpr NodeTolerance kAnyOtherNode = {"", 1e-3, 1e-3, 1e-3};
constexpr NodeTolerance kNodeTolerances[] = {
    {"PointwiseAttributes", 1e-5, 1e-3, 1e-2},
    {"ResampleFwdAttributes", 1e-5, 1e-3, 1e-2},
    {"ResampleBwdAttributes", 1e-5, 1e-3, 1e-2},
    {"ConvolutionFwdAttributes", 1e-5, 1e-1, 1e-1},
    {"ConvolutionBwdAttributes", 8.5e-6, 2e-2, 2e-2},
    {"ConvolutionWrwAttributes", 2e-4, 2e-1, 2e-1},
    {"RMSNormAttributes", 4e-3, 4e-3, 8e-3},
    {"RMSNormBackwardAttributes", 4e-3, 4e-3, 8e-3},
    {"BatchnormInferenceAttributes", 2e-4, 5e-4, 8e-3},
    {"BatchnormInferenceAttributesVarianceExt", 2e-4, 8e-4, 7e-3},
    {"BatchnormAttributes", 4e-3, 4e-3, 8e-3},
    {"BatchnormBackwardAttributes", 2e-3, 4e-4, 3e-3},
    {"LayernormAttributes", 1e-4, 1e-3, 1e-2},
    {"LayernormBackwardAttributes", 1e-4, 1e-3, 1e-2},
    {"MatmulAttributes", 1e-5, 1e-2, 1e-2},
    {"SdpaAttributes", 1e-5, 1e-2, 1e-2},
    {"SdpaBackwardAttributes", 1e-5, 1e-2, 1e-2},
    {"ReductionAttributes", 1e-5, 1e-2, 5e-2},
};

bool any_matches(const TestConfig::Globs& globs, const std::string& name) {
  return std::ranges::any_of(globs, [&](const std::string& glob) { return base::matches_glob(glob, name); });
}

struct Criterion {
  Tolerance tolerance;
  bool infinities_may_match = false;
};

/// The last override that matches decides.
Criterion criterion_of(const TestConfig& config, const Case& loaded, const graph::Tensor& output) {
  Tolerance close = default_tolerance(loaded.graph, *output.type);
  if (!numeric::info_of(*output.type).is_float()) return {close};
  for (const auto& [filters, tolerance] : config.tolerances) {
    if (any_matches(filters, loaded.test.name)) close = tolerance;
  }
  Criterion criterion{close};
  for (const auto& [filters, tensors, infinities_may_match, rms] : config.validators) {
    if (any_matches(filters, loaded.test.name) && any_matches(tensors, output.label()))
      criterion = {rms ? Tolerance{.rms = rms} : close, infinities_may_match};
  }
  return criterion;
}

}  // namespace

Tolerance default_tolerance(const graph::Graph& graph, ElementType output) {
  const numeric::ElementInfo& info = numeric::info_of(output);
  if (!info.is_float()) return {};
  if (info.bytes == 1) return {numeric::Codec(output).decode(1), info.epsilon()};  // It may be one step off.
  double bound = 0;
  for (const graph::Node& node : graph.nodes) {
    const NodeTolerance* found = std::ranges::find(kNodeTolerances, node.type, &NodeTolerance::type);
    const NodeTolerance& row = found == std::end(kNodeTolerances) ? kAnyOtherNode : *found;
    bound = std::max(bound, output == ElementType::kFp16   ? row.half
                            : output == ElementType::kBf16 ? row.bfloat16
                                                           : row.wide);
  }
  return {bound, bound};
}

std::optional<std::string> Grading::skip_of(const std::string& test, const std::string& architecture) const {
  for (const TestConfig::Skip& skip : config.skips) {
    if (any_matches(skip.filters, test) && any_matches(skip.architectures, architecture) &&
        any_matches(skip.platforms, "linux"))
      return skip.reason;
  }
  return std::nullopt;
}

compare::Comparison Grading::judge(const Case& loaded, const Tensors& expected, const Tensors& actual) const {
  const compare::Rules rules{.weak_check =
                                 is_audited ? compare::WeakCheck::kFail : compare::WeakCheck::kWarn};
  compare::Judge judge(rules);
  for (const graph::Tensor* output : loaded.graph.outputs()) {
    const Criterion criterion = is_exact ? Criterion{} : criterion_of(config, loaded, *output);
    const auto side = [&](const Tensors& tensors) {
      return compare::Tensor::of(output->view(tensors.at(output->uid).data()));
    };
    judge.judge({output->label(), side(expected), side(actual), {&criterion.tolerance}});
    if (const auto value =
            first_not_finite(*output, expected.at(output->uid), criterion.infinities_may_match))
      judge.fault(
          fmt::format("{}: the oracle has {}, and only finite values can pass", output->label(), *value));
  }
  return std::move(judge).finish();
}

}  // namespace twinproof::bundle

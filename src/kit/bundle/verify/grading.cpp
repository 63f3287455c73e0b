#include "kit/bundle/verify/grading.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <deque>

#include "base/text.h"
#include "graph/contents.h"
#include "kit/bundle/rounding/arithmetic.h"
#include "kit/compare/judge/judge.h"
#include "numeric/codec.h"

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
  /// An override decides alone, and may ask for rounding in place of a tolerance.
  bool is_overridden = false;
  bool is_rounding = false;
};

/// A row of attention that keeps no key is defined to have −∞ here.
bool marks_empty_rows(const graph::Graph& graph, const graph::Tensor& output) {
  return std::ranges::any_of(graph.nodes, [&](const graph::Node& node) {
    const auto is_at = [&](const char* port) {
      return node.outputs.contains(port) && node.outputs.at(port) == output.uid;
    };
    return node.type == "SdpaAttributes" && (is_at("stats") || is_at("max"));
  });
}

/// The last override that matches decides.
Criterion criterion_of(const TestConfig& config, const std::string& test, const graph::Graph& graph,
                       const graph::Tensor& output) {
  if (!output.type) return {};
  Tolerance close = default_tolerance(graph, *output.type);
  if (!numeric::info_of(*output.type).is_float()) return {close};
  Criterion criterion{close, marks_empty_rows(graph, output)};
  for (const auto& [filters, tolerance] : config.tolerances) {
    if (any_matches(filters, test)) criterion = {close = tolerance, criterion.infinities_may_match, true};
  }
  for (const auto& [filters, tensors, infinities_may_match, rms, is_rounding] : config.validators) {
    if (any_matches(filters, test) && any_matches(tensors, output.label()))
      criterion = {rms ? Tolerance{.rms = rms} : close, infinities_may_match || is_rounding, !is_rounding,
                   is_rounding};
  }
  return criterion;
}

/// An output in a form that a TensorView can show.
struct PlainOutput {
  graph::Tensor tensor;
  Bytes expected;
  Bytes actual;
  bool is_empty = false;
};

PlainOutput widened(const graph::Tensor& small, const Bytes& expected, const Bytes& actual) {
  const graph::Tensor wide = packed_like(small, "float", ElementType::kFp32);
  const auto side = [&](const Bytes& file) {
    return graph::file_of(
        wide, [values = graph::values_in(small, file), i = size_t{0}]() mutable { return values[i++]; });
  };
  return {wide, side(expected), side(actual)};
}

/// Returns the rows of all batches as [tokens, heads, width]. Both sides have zeros where golden data has
/// NaN.
PlainOutput unpacked(const graph::Tensor& ragged, const graph::Dims& offsets, const Bytes& expected,
                     const Bytes& actual, bool is_golden) {
  const size_t length = std::min(expected.size(), actual.size());
  auto [tensor, rows] = rows_of(ragged, offsets, {expected.data(), length});
  PlainOutput plain{tensor, std::move(rows), rows_of(ragged, offsets, {actual.data(), length}).second, true};
  const numeric::Codec codec(*ragged.type);
  for (size_t at = 0; at < plain.expected.size(); at += codec.bytes()) {
    if (is_golden && std::isnan(codec.load(&plain.expected[at]))) {
      std::fill_n(&plain.expected[at], codec.bytes(), std::byte{});
      std::fill_n(&plain.actual[at], codec.bytes(), std::byte{});
    } else {
      plain.is_empty = false;
    }
  }
  return plain;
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

std::optional<std::string> Grading::skip_of(const std::string& test, const std::string& device) const {
  const auto is_part = [&](const std::string& part) { return base::matches_glob("*" + part + "*", device); };
  for (const TestConfig::Skip& skip : config.skips) {
    if (any_matches(skip.filters, test) && std::ranges::any_of(skip.architectures, is_part) &&
        any_matches(skip.platforms, "linux"))
      return skip.reason;
  }
  return std::nullopt;
}

std::vector<graph::Uid> Grading::held_to_rounding(const std::string& test, const graph::Graph& graph) const {
  if (is_table_only) return {};
  std::vector<graph::Uid> outputs = rounded_outputs(graph);
  std::erase_if(outputs, [&](graph::Uid uid) {
    return criterion_of(config, test, graph, graph.tensors.at(uid)).is_overridden;
  });
  return outputs;
}

std::optional<compare::Comparison> Grading::judge(const std::string& test, const graph::Graph& graph,
                                                  const Tensors& inputs, const Tensors& expected,
                                                  const Tensors& actual, bool is_golden,
                                                  const std::vector<graph::Uid>& rounded) const {
  const compare::Rules rules{.weak_check =
                                 is_audited ? compare::WeakCheck::kFail : compare::WeakCheck::kWarn};
  compare::Judge judge(rules);
  std::deque<PlainOutput> copies;
  size_t left_to_rounding = 0;
  for (const graph::Tensor* output : graph.outputs()) {
    const Criterion criterion = is_exact ? Criterion{{}, marks_empty_rows(graph, *output)}
                                         : criterion_of(config, test, graph, *output);
    const auto judge_plain = [&](const graph::Tensor& tensor, const Bytes& wanted, const Bytes& given) {
      const auto value = first_not_finite(tensor, wanted, criterion.infinities_may_match);
      if (!value && criterion.is_rounding && std::ranges::count(rounded, output->uid) > 0) {
        ++left_to_rounding;
        return;
      }
      judge.judge({tensor.label(),
                   compare::Tensor::of(tensor.view(wanted.data())),
                   compare::Tensor::of(tensor.view(given.data())),
                   {&criterion.tolerance}});
      if (value)
        judge.fault(
            fmt::format("{}: the oracle has {}, and only finite values can pass", tensor.label(), *value));
    };
    const Bytes& wanted = expected.at(output->uid);
    const Bytes& given = actual.at(output->uid);
    if (output->type && !output->is_ragged()) {
      judge_plain(*output, wanted, given);
      continue;
    }
    const PlainOutput& plain = copies.emplace_back(
        output->type ? unpacked(*output, offsets_of(graph, *output, inputs), wanted, given, is_golden)
                     : widened(*output, wanted, given));
    if (plain.is_empty) {
      judge.fault(output->label() + ": the oracle has no value inside the ragged blocks");
    } else {
      judge_plain(plain.tensor, plain.expected, plain.actual);
    }
  }
  if (left_to_rounding == graph.outputs().size()) return std::nullopt;
  return std::move(judge).finish();
}

}  // namespace twinproof::bundle

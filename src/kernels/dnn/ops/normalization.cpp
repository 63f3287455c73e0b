// Batchnorm, layernorm and RMSNorm. A variance comes from the centred values, never from E[x²] − mean².
#include "kernels/dnn/ops/operations.h"

namespace twinproof::dnn {
namespace {

using Norm = graph::Normalization;

/// For a backward node that has neither statistics nor an epsilon.
constexpr double kDefaultEpsilon = 1e-5;

struct Standardised {
  Array mean;      // none for RMSNorm
  Array variance;  // none if the inverse deviation was given
  Array inverse_deviation;
  Array values;
};

/// Takes each statistic from its port, or else from x.
Standardised standardise(const Norm& norm, const Ports& ports) {
  const auto is_given = [&](const char* port) { return ports.inputs.contains(port); };
  const auto given = [&](const char* port) { return ports[port].reshaped(norm.statistics); };
  Standardised s;
  Array centred = ports["x"];
  if (norm.kind != Norm::Kind::kRms) {
    s.mean = is_given("mean") ? given("mean") : mean_of(centred, norm.statistics);
    centred = centred - s.mean;
  }
  const char* inverse = norm.kind == Norm::Kind::kRms ? "inv_rms" : "inv_variance";
  if (is_given(inverse)) {
    s.inverse_deviation = given(inverse);
  } else {
    s.variance = is_given("variance") ? given("variance") : mean_of(centred * centred, norm.statistics);
    const Array epsilon =
        is_given("epsilon") ? ports["epsilon"].reshaped({}) : ports.program.scalar(kDefaultEpsilon);
    s.inverse_deviation = map(Mode::kRsqrt, {s.variance + epsilon});
  }
  s.values = centred * s.inverse_deviation;
  return s;
}

Array running(const Norm& norm, const Ports& ports, const char* previous, const Array& batch) {
  const Array momentum = ports["momentum"].reshaped({});
  return (ports.program.scalar(1) - momentum) * ports[previous].reshaped(norm.statistics) + momentum * batch;
}

Results normalise(const Norm& norm, const Ports& ports, const Standardised& s) {
  Array y = s.values * ports["scale"].reshaped(norm.parameters);
  if (ports.has("bias")) y = y + ports["bias"].reshaped(norm.parameters);
  Results results = {
      {"y", y}, {"mean", s.mean}, {"inv_variance", s.inverse_deviation}, {"inv_rms", s.inverse_deviation}};
  if (ports.has("next_running_mean"))
    results["next_running_mean"] = running(norm, ports, "prev_running_mean", s.mean);
  if (ports.has("next_running_variance")) {
    const int64_t count = y.elements() / s.variance.elements();
    const double unbias = count > 1 ? static_cast<double>(count) / static_cast<double>(count - 1) : 1;
    results["next_running_variance"] =
        running(norm, ports, "prev_running_variance", s.variance * ports.program.scalar(unbias));
  }
  return results;
}

Results gradients(const Norm& norm, const Ports& ports, const Standardised& s) {
  const Array& dy = ports["dy"];
  const Array& h = s.values;
  Array g = dy * ports["scale"].reshaped(norm.parameters);
  const Array along_h = mean_of(g * h, norm.statistics);
  if (norm.kind != Norm::Kind::kRms) g = g - mean_of(g, norm.statistics);
  g = g - h * along_h;
  return {{"dx", g * s.inverse_deviation},
          {"dscale", reduce(dy * h, norm.parameters, Combine::kSum)},
          {"dbias", reduce(dy, norm.parameters, Combine::kSum)}};
}

}  // namespace

Results lower(const Norm& norm, const Ports& ports) {
  const Standardised s = standardise(norm, ports);
  return norm.pass == Norm::Pass::kBackward ? gradients(norm, ports, s) : normalise(norm, ports, s);
}

}  // namespace twinproof::dnn

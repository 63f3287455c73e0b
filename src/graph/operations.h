// An Operation is what a node computes, with its attributes. docs/operations.md has the ports and formulas.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <variant>
#include <vector>

namespace twinproof::graph {

using Dims = std::vector<int64_t>;

/// A node that Graph::unsupported or Graph::invalid speaks of.
struct Unknown {};

struct Pointwise {
  enum class Mode : uint8_t {
#define TWINPROOF_POINTWISE(mode, name, operands) mode,
#include "graph/pointwise.inc"
#undef TWINPROOF_POINTWISE
  };

  Mode mode = Mode::kIdentity;
  double lower_clip = 0;
  double upper_clip = std::numeric_limits<double>::infinity();
  double lower_slope = 0;
  /// This is swish_beta, elu_alpha or softplus_beta, whichever the mode has.
  double factor = 1;

  int operands() const {
    constexpr int kOperands[] = {
#define TWINPROOF_POINTWISE(mode, name, operands) operands,
#include "graph/pointwise.inc"
#undef TWINPROOF_POINTWISE
    };
    return kOperands[static_cast<int>(mode)];
  }
};

/// The placement of a filter or a pooling window, with one number for each spatial dimension.
struct Windows {
  Dims size;
  Dims stride;
  Dims dilation;
  Dims pre_padding;
  Dims post_padding;
};

struct Convolution {
  enum class Result : uint8_t { kY, kDx, kDw };

  Result result = Result::kY;
  Windows windows;
  bool flips_filter = false;
};

struct Matmul {};

struct Attention {
  /// A `scale` tensor wins over this.
  double scale = 1;
  /// Row i keeps the keys j with i + lowest ≤ j ≤ i + highest.
  int64_t lowest = 0;
  int64_t highest = 0;
};

/// Batchnorm, layernorm and RMSNorm differ in which axes their statistics cover, and in having a mean.
struct Normalization {
  enum class Kind : uint8_t { kBatch, kLayer, kRms };
  enum class Pass : uint8_t { kGivenStatistics, kForward, kBackward };

  Kind kind = Kind::kBatch;
  Pass pass = Pass::kForward;
  /// The shape of the statistics, and that of scale and bias, both at the rank of x.
  Dims statistics;
  Dims parameters;
};

struct Reduction {
  enum class Mode : uint8_t { kAdd, kMul, kMin, kMax, kAmax, kAvg, kNorm1, kNorm2, kMulNoZeros };

  Mode mode = Mode::kAdd;
};

struct Pooling {
  enum class Mode : uint8_t { kMax, kAverageOfInside, kAverageOfWindow };

  Mode mode = Mode::kMax;
  Windows windows;
  /// If this is set, kMax pads with zero rather than −∞.
  bool pads_with_zero = false;
};

using Operation =
    std::variant<Unknown, Pointwise, Convolution, Matmul, Attention, Normalization, Reduction, Pooling>;

}  // namespace twinproof::graph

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

/// The node's ports say which further features it has.
struct Attention {
  /// A bit of a block mask stands for so many queries by so many keys.
  static constexpr int64_t kTile = 128;

  /// A `scale` tensor wins over this.
  double scale = 1;
  /// A batch has at most this many keys.
  int64_t keys = 0;
  /// Row i keeps the keys j with lowest ≤ j − i − diagonal ≤ highest.
  int64_t lowest = 0;
  int64_t highest = 0;
  /// The diagonal is then the batch's keys less its queries, and otherwise 0.
  bool is_from_bottom = false;
  bool has_alibi = false;
  /// This is 0 unless the engine draws the mask itself.
  double dropout_probability = 0;
  bool is_backward = false;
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
  bool is_backward = false;
};

struct Gather {
  int axis = 0;
};

/// It turns `count` columns, from `first` on.
struct Rope {
  double scale = 1;
  int64_t first = 0;
  int64_t count = 0;
};

struct Softmax {
  bool has_binary_stats = false;
};

struct GroupedMatmul {
  enum class Mode : uint8_t { kNone, kGather, kScatter, kBackward };

  Mode mode = Mode::kNone;
  int64_t top_k = 0;
};

struct Dequantize {
  /// This has a size for each axis of x.
  Dims block;
  bool is_negative_scale = false;
};

struct Quantize {
  int axis = 0;
  int64_t block = 1;
};

using Operation = std::variant<Unknown, Pointwise, Convolution, Matmul, Attention, Normalization, Reduction,
                               Pooling, Gather, Rope, Softmax, GroupedMatmul, Dequantize, Quantize>;

}  // namespace twinproof::graph

// Every operation is lowered to these steps, and an engine is a way to run them. All but Product have a
// `walk` and a call operator for one of its points; the points are independent, so an engine takes them in
// any order.
#pragma once

#include <variant>

#include "kernels/dnn/steps/attention.h"
#include "kernels/dnn/steps/pointwise.h"
#include "kernels/dnn/steps/pooling.h"
#include "kernels/dnn/steps/product.h"
#include "kernels/dnn/steps/reduction.h"
#include "numeric/codec.h"

namespace twinproof::dnn {

struct Fill {
  Walk<1> walk;
  double* values;
  double value;

  TP_HOST_DEVICE void operator()(const Offsets<1>& at) const { values[at[0]] = value; }
};

/// From a tensor's own type and layout.
struct Widen {
  Walk<2> walk;
  double* values;
  const std::byte* file;
  numeric::Codec codec;

  TP_HOST_DEVICE void operator()(const Offsets<2>& at) const {
    values[at[0]] = codec.load(file + at[1] * codec.bytes());
  }
};

/// To a tensor's own type and layout: the only rounding below fp64.
struct Narrow {
  Walk<2> walk;
  const double* values;
  std::byte* file;
  numeric::Codec codec;

  TP_HOST_DEVICE void operator()(const Offsets<2>& at) const {
    codec.store(values[at[0]], file + at[1] * codec.bytes());
  }
};

/// Looks values up along one axis of a table. An index outside it gives NaN.
struct Take {
  Walk<3> walk;  // the result, its place in the table's other axes, and its index
  double* values;
  const double* table;
  const double* indices;
  int64_t stride;
  double count;

  TP_HOST_DEVICE void operator()(const Offsets<3>& at) const {
    const double index = indices[at[2]];
    values[at[0]] = index >= 0 && index < count ? table[at[1] + static_cast<int64_t>(index) * stride]
                                                : numeric::series::kNan;
  }
};

using Step =
    std::variant<Fill, Widen, Narrow, Take, Map, Fold, Pool, Scores, Weights, ScoreGradients, Product>;

/// Runs some points of a step that has them on the calling thread, on vectors where it can.
void run_points(const Step& step, int64_t first, int64_t end);

}  // namespace twinproof::dnn

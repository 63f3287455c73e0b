#include "kernels/dnn/ops/operations.h"

namespace twinproof::dnn {
namespace {

/// From [outer, length, inner] to [outer, 1, inner].
Array fold_middle(Array terms, Combine how) {
  const int64_t outer = terms.dims[0];
  const int64_t inner = terms.dims[2];
  while (terms.dims[1] > 1) {
    const int64_t length = terms.dims[1];
    const int64_t lanes = length > Fold::kChain ? Fold::kLanes : 1;
    const int64_t blocks = numeric::ceil_div(length, Fold::kBlock);
    const Array results = terms.program->array({outer, blocks * lanes, inner});
    Walk<3> walk;
    walk.then(outer, {results.strides[0], terms.strides[0], 0})
        .then(blocks, {lanes * inner, Fold::kBlock * inner, Fold::kBlock})
        .then(lanes, {inner, inner, 1})
        .then(inner, {1, 1, 0});
    terms.program->add(Fold{walk, results.data, terms.data, length, lanes, lanes * inner, how});
    terms = results;
  }
  return terms;
}

Array reduced_by_mode(graph::Reduction::Mode mode, const Array& x, const Dims& shape) {
  using enum graph::Reduction::Mode;
  switch (mode) {
    case kAdd:
      return reduce(x, shape, Combine::kSum);
    case kMul:
      return reduce(x, shape, Combine::kProduct);
    case kMin:
      return reduce(x, shape, Combine::kLeast);
    case kMax:
      return reduce(x, shape, Combine::kGreatest);
    case kAmax:
      return reduce(map(Mode::kAbs, {x}), shape, Combine::kGreatest);
    case kAvg:
      return mean_of(x, shape);
    case kNorm1:
      return reduce(map(Mode::kAbs, {x}), shape, Combine::kSum);
    case kNorm2:
      return map(Mode::kSqrt, {reduce(x * x, shape, Combine::kSum)});
    case kMulNoZeros:
      break;
  }
  return reduce(map(Mode::kBinarySelect, {x, x.program->scalar(1), x}), shape, Combine::kProduct);
}

}  // namespace

Array reduce(Array terms, const Dims& shape, Combine how) {
  const Dims dims = terms.dims;
  int64_t inner = 1;
  for (int axis = terms.rank() - 1; axis >= 0; --axis) {
    int64_t length = 1;  // neighbouring axes are reduced as one
    for (; axis >= 0 && shape[axis] == 1; --axis) length *= dims[axis];
    terms = fold_middle(terms.reshaped({terms.elements() / length / inner, length, inner}), how);
    if (axis >= 0) inner *= dims[axis];
  }
  return terms.reshaped(shape);
}

Array mean_of(const Array& terms, const Dims& shape) {
  const int64_t count = terms.elements() / graph::product_of(shape);
  return reduce(terms, shape, Combine::kSum) / terms.program->scalar(static_cast<double>(count));
}

Array greatest_of(const Array& terms) {
  return reduce(terms, Dims(terms.rank(), 1), Combine::kGreatest).reshaped({});
}

Results lower(const graph::Reduction& reduction, const Ports& ports) {
  return {{"out", reduced_by_mode(reduction.mode, ports["in"], ports.dims("out"))}};
}

}  // namespace twinproof::dnn

#include "kernels/dnn/ops/operations.h"

namespace twinproof::dnn {
namespace {

Array pooled(const Array& x, const Dims& shape, const graph::Windows& windows, Combine how, double padding) {
  Array corners = padded(x, windows.pre_padding, windows.post_padding, padding);
  Walk<1> window;
  for (int axis = 2; axis < x.rank(); ++axis) {
    window.then(windows.size[axis - 2], {corners.strides[axis]});
    corners.strides[axis] *= shape[axis] > 1 ? windows.stride[axis - 2] : 0;
  }
  corners.dims = shape;
  Array y = x.program->array(shape);
  x.program->add(Pool{walk_over(y, corners), y.data, corners.data, window, how});
  return y;
}

}  // namespace

Results lower(const graph::Pooling& pooling, const Ports& ports) {
  const Array& x = ports["x"];
  Dims shape = ports.output_dims.at("y");
  if (pooling.mode == graph::Pooling::Mode::kMax) {
    const double padding = pooling.pads_with_zero ? 0 : identity_of(Combine::kGreatest);
    return {{"y", pooled(x, shape, pooling.windows, Combine::kGreatest, padding)}};
  }
  const Array sums = pooled(x, shape, pooling.windows, Combine::kSum, 0);
  if (pooling.mode == graph::Pooling::Mode::kAverageOfWindow)
    return {{"y", sums / ports.program.scalar(static_cast<double>(graph::product_of(pooling.windows.size)))}};

  Dims one_channel = x.dims;
  shape[0] = shape[1] = one_channel[0] = one_channel[1] = 1;
  return {
      {"y", sums / pooled(ports.program.filled(one_channel, 1), shape, pooling.windows, Combine::kSum, 0)}};
}

}  // namespace twinproof::dnn

// Once its input is padded, a convolution is a matrix product whose indices are loop nests. Nothing is
// unfolded.
#include <algorithm>
#include <numeric>
#include <utility>

#include "kernels/dnn/ops/operations.h"

namespace twinproof::dnn {
namespace {

/// The three arrays of a convolution, whichever of them is the result, and their loops.
struct Operands {
  Array image;     // [N, C, spatial…]
  Array filter;    // [K, C/G, spatial…]
  Array features;  // [N, K, spatial…]

  int64_t groups() const { return image.dims[1] / filter.dims[1]; }
  int64_t channels() const { return filter.dims[1]; }
  int64_t filters() const { return filter.dims[0] / groups(); }
  int64_t image_group() const { return channels() * image.strides[1]; }
  int64_t filter_group() const { return filters() * filter.strides[0]; }
  int64_t features_group() const { return filters() * features.strides[1]; }
};

/// The stride of a loop that takes `step` elements of an axis at a time. With a single turn it could
/// overflow.
int64_t stepping(const Array& array, int axis, int64_t step, int64_t turns) {
  return turns > 1 ? step * array.strides[axis] : 0;
}

/// Every window, in the padded image and in the features.
Walk<2> positions(const Operands& o, const graph::Windows& windows) {
  Walk<2> walk;
  walk.then(o.image.dims[0], {o.image.strides[0], o.features.strides[0]});
  for (int axis = 2; axis < o.image.rank(); ++axis) {
    const int64_t count = o.features.dims[axis];
    walk.then(count, {stepping(o.image, axis, windows.stride[axis - 2], count), o.features.strides[axis]});
  }
  return walk;
}

/// Every weight of one filter, in the padded image and in the filter.
Walk<2> taps(const Operands& o, const graph::Windows& windows) {
  Walk<2> walk;
  walk.then(o.channels(), {o.image.strides[1], o.filter.strides[1]});
  for (int axis = 2; axis < o.image.rank(); ++axis) {
    const int64_t count = o.filter.dims[axis];
    walk.then(count, {stepping(o.image, axis, windows.dilation[axis - 2], count), o.filter.strides[axis]});
  }
  return walk;
}

Product forward(const Operands& o, const graph::Windows& windows) {
  Product product{o.filter.data, o.image.data, o.features.data};
  product.batch.then(o.groups(), {o.filter_group(), o.image_group(), o.features_group()});
  product.rows.then(o.filters(), {o.filter.strides[0], o.features.strides[1]});
  product.columns = positions(o, windows);
  product.depth = taps(o, windows).exchanged();
  return product;
}

Product filter_gradient(const Operands& o, const graph::Windows& windows) {
  Product product{o.features.data, o.image.data, o.filter.data};
  product.batch.then(o.groups(), {o.features_group(), o.image_group(), o.filter_group()});
  product.rows.then(o.filters(), {o.features.strides[1], o.filter.strides[0]});
  product.columns = taps(o, windows);
  product.depth = positions(o, windows).exchanged();
  return product;
}

/// Narrows a product of the image's gradient to the positions phase, phase + stride, … of one axis. The same
/// taps reach all of those. The features are padded with `lead` in front.
Product at_phase(Product product, const Operands& o, const graph::Windows& windows, int axis, int64_t phase,
                 int64_t lead) {
  const int64_t stride = windows.stride[axis - 2];
  const int64_t dilation = windows.dilation[axis - 2];
  const int64_t size = o.filter.dims[axis];
  const int64_t position = phase + windows.pre_padding[axis - 2];
  const int64_t common = std::gcd(stride, dilation);
  int64_t first_tap = 0;
  while (first_tap < size && (position - first_tap * dilation) % stride != 0) ++first_tap;
  const int64_t tap_count = numeric::ceil_div(size - first_tap, stride / common);
  const int64_t count = numeric::ceil_div(o.image.dims[axis] - phase, stride);

  if (tap_count > 0) {
    product.a += first_tap * o.filter.strides[axis];
    product.b += (lead + (position - first_tap * dilation) / stride) * o.features.strides[axis];
  }
  product.c += phase * o.image.strides[axis];
  product.columns.then(count, {o.features.strides[axis], stepping(o.image, axis, stride, count)});
  product.depth.then(tap_count, {stepping(o.filter, axis, stride / common, tap_count),
                                 stepping(o.features, axis, -dilation / common, tap_count)});
  return product;
}

void add_image_gradient(Operands o, const graph::Windows& windows) {
  Dims lead;
  Dims trail;
  int64_t phases = 1;
  for (int axis = 2; axis < o.image.rank(); ++axis) {
    const int64_t stride = windows.stride[axis - 2];
    const int64_t padding = windows.pre_padding[axis - 2];
    const int64_t reach = (o.filter.dims[axis] - 1) * windows.dilation[axis - 2];
    lead.push_back(std::max<int64_t>(reach - padding, 0) / stride);
    trail.push_back(
        std::max<int64_t>((o.image.dims[axis] - 1 + padding) / stride + 1 - o.features.dims[axis], 0));
    phases *= std::min(stride, o.image.dims[axis]);
  }
  Program::expect_steps(phases);
  o.features = padded(o.features, lead, trail, 0);

  std::vector<Product> products = {{o.filter.data, o.features.data, o.image.data}};
  products[0].batch.then(o.groups(), {o.filter_group(), o.features_group(), o.image_group()});
  products[0].rows.then(o.channels(), {o.filter.strides[1], o.image.strides[1]});
  products[0].columns.then(o.image.dims[0], {o.features.strides[0], o.image.strides[0]});
  products[0].depth.then(o.filters(), {o.filter.strides[0], o.features.strides[1]});
  for (int axis = 2; axis < o.image.rank(); ++axis) {
    for (const Product& wider : std::exchange(products, {})) {
      for (int64_t phase = 0; phase < std::min(windows.stride[axis - 2], o.image.dims[axis]); ++phase)
        products.push_back(at_phase(wider, o, windows, axis, phase, lead[axis - 2]));
    }
  }
  multiply_into(o.image, std::move(products));
}

}  // namespace

Results lower(const graph::Convolution& convolution, const Ports& ports) {
  using enum graph::Convolution::Result;
  const graph::Windows& windows = convolution.windows;
  const auto oriented = [&](Array filter) {
    for (int axis = 2; convolution.flips_filter && axis < filter.rank(); ++axis)
      filter = filter.reversed(axis);
    return filter;
  };
  const std::string port = std::array{"y", "dx", "dw"}.at(static_cast<size_t>(convolution.result));
  const Dims& shape = ports.dims(port);
  const Array result = ports.program.array(shape);
  if (convolution.result == kDx) {
    add_image_gradient({result, oriented(ports["w"]), ports["dy"]}, windows);
    return {{port, result}};
  }
  const Array image = padded(ports["x"], windows.pre_padding, windows.post_padding, 0);
  multiply_into(
      result, {convolution.result == kY ? forward({image, oriented(ports["w"]), result}, windows)
                                        : filter_gradient({image, oriented(result), ports["dy"]}, windows)});
  return {{port, result}};
}

}  // namespace twinproof::dnn

#include "graph/contents.h"
#include "kernels/dnn/ops/operations.h"

namespace twinproof::dnn {
namespace {

/// The first element of each window of a padded array.
Array corners_of(Array whole, const Dims& shape, const graph::Windows& windows) {
  for (int axis = 2; axis < whole.rank(); ++axis) {
    whole.strides[axis] *= shape[axis] > 1 ? windows.stride[axis - 2] : 0;
    whole.dims[axis] = shape[axis];
  }
  return whole;
}

/// One view for each place in a window, in row-major order, with that element of every window.
std::vector<Array> places_in(const Array& whole, const Dims& shape, const graph::Windows& windows) {
  Program::expect_steps(graph::product_of(windows.size));
  std::vector<Array> places;
  graph::for_each_offset(windows.size, Dims(whole.strides.begin() + 2, whole.strides.end()),
                         [&](int64_t offset) {
                           places.push_back(corners_of(whole, shape, windows));
                           places.back().data += offset;
                         });
  return places;
}

Dims one_channel_of(Dims dims) {
  dims[0] = dims[1] = 1;
  return dims;
}

/// The same views of each element's position in x, which is −1 in the padding.
std::vector<Array> positions_in(Program& program, const Dims& x, const Dims& shape,
                                const graph::Windows& windows) {
  const Dims image = one_channel_of(x);
  const Array positions = program.tabulated(graph::product_of(image), [](int64_t i) { return i; });
  return places_in(padded(positions.reshaped(image), windows.pre_padding, windows.post_padding, -1), shape,
                   windows);
}

Array pooled(const Array& x, const Dims& shape, const graph::Windows& windows, Combine how, double padding) {
  const Array whole = padded(x, windows.pre_padding, windows.post_padding, padding);
  const Array corners = corners_of(whole, shape, windows);
  Walk<1> window;
  for (int axis = 2; axis < x.rank(); ++axis) window.then(windows.size[axis - 2], {whole.strides[axis]});
  Array y = x.program->array(shape);
  x.program->add(Pool{walk_over(y, corners), y.data, corners.data, window, how});
  return y;
}

Array divisor_of(const graph::Pooling& pooling, Program& program, const Dims& x, const Dims& shape) {
  if (pooling.mode == graph::Pooling::Mode::kAverageOfWindow)
    return program.scalar(static_cast<double>(graph::product_of(pooling.windows.size)));
  return pooled(program.filled(one_channel_of(x), 1), one_channel_of(shape), pooling.windows, Combine::kSum,
                0);
}

/// The first place that holds the maximum wins, so the places are tried from the last.
Array winners_of(const Array& x, const Array& y, const graph::Pooling& pooling) {
  const graph::Windows& windows = pooling.windows;
  const double padding = pooling.pads_with_zero ? 0 : numeric::series::kNan;
  const std::vector<Array> values =
      places_in(padded(x, windows.pre_padding, windows.post_padding, padding), y.dims, windows);
  const std::vector<Array> positions = positions_in(*x.program, x.dims, y.dims, windows);
  Array index = x.program->filled(y.dims, -1);
  for (size_t i = values.size(); i-- > 0;)
    index = where(map(Mode::kCmpEq, {values[i], y}), positions[i], index);
  return index;
}

Array pooling_gradient(const graph::Pooling& pooling, const Ports& ports) {
  Program& program = ports.program;
  const graph::Windows& windows = pooling.windows;
  const Dims& x = ports.dims("dx");
  const Array& dy = ports["dy"];
  Array dx = padded(program.filled(x, 0), windows.pre_padding, windows.post_padding, 0);
  const std::vector<Array> places = places_in(dx, dy.dims, windows);
  if (pooling.mode == graph::Pooling::Mode::kMax) {
    const std::vector<Array> positions = positions_in(program, x, dy.dims, windows);
    const Array zero = program.scalar(0);
    Array is_astray = map(Mode::kCmpNeq, {ports["index"], program.scalar(-1)});
    for (size_t i = 0; i < places.size(); ++i) {
      const Array is_named = map(Mode::kCmpEq, {ports["index"], positions[i]});
      map_into(places[i], {Mode::kAdd}, {places[i], where(is_named, dy, zero)});
      is_astray = where(is_named, zero, is_astray);
    }
    program.forbid(greatest_of(is_astray), "a pooling index names a position outside its window");
  } else {
    const Array share = dy / divisor_of(pooling, program, x, dy.dims);
    for (const Array& place : places) map_into(place, {Mode::kAdd}, {place, share});
  }
  for (int axis = 2; axis < dx.rank(); ++axis) dx = dx.slice(axis, windows.pre_padding[axis - 2], x[axis]);
  return dx;
}

}  // namespace

Results lower(const graph::Pooling& pooling, const Ports& ports) {
  if (pooling.is_backward) return {{"dx", pooling_gradient(pooling, ports)}};
  const Array& x = ports["x"];
  const Dims& shape = ports.dims("y");
  if (pooling.mode != graph::Pooling::Mode::kMax) {
    const Array sums = pooled(x, shape, pooling.windows, Combine::kSum, 0);
    return {{"y", sums / divisor_of(pooling, ports.program, x.dims, shape)}};
  }
  const double padding = pooling.pads_with_zero ? 0 : identity_of(Combine::kGreatest);
  const Array y = pooled(x, shape, pooling.windows, Combine::kGreatest, padding);
  if (!ports.has("index")) return {{"y", y}};
  return {{"y", y}, {"index", winners_of(x, y, pooling)}};
}

}  // namespace twinproof::dnn

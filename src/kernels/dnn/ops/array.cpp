#include "kernels/dnn/ops/array.h"

#include <algorithm>

#include "kernels/dnn/ops/program.h"

namespace twinproof::dnn {

Array Array::slice(int axis, int64_t first, int64_t count) const {
  Array part = *this;
  part.data += first * strides[axis];
  part.dims[axis] = count;
  return part;
}

Array Array::reversed(int axis) const {
  Array view = slice(axis, dims[axis] - 1, dims[axis]);
  view.strides[axis] = -strides[axis];
  return view;
}

Array Array::transposed() const {
  Array view = *this;
  std::swap(view.dims[rank() - 2], view.dims[rank() - 1]);
  std::swap(view.strides[rank() - 2], view.strides[rank() - 1]);
  return view;
}

Array Array::reshaped(const Dims& shape) const {
  return {program, buffer, data, shape, graph::packed_strides(shape)};
}

Array Array::broadcast(const Dims& shape) const {
  Array view{program, buffer, data, shape, Dims(shape.size())};
  for (int axis = 0; axis < rank(); ++axis) {
    if (dims[axis] > 1) view.strides[shape.size() - rank() + axis] = strides[axis];
  }
  return view;
}

void map_into(const Array& out, const graph::Pointwise& operation, const std::vector<Array>& operands) {
  const Array& a = operands[0];
  const Array& b = operands.size() > 1 ? operands[1] : a;
  const Array& c = operands.size() > 2 ? operands[2] : a;
  out.program->add(Map{walk_over(out, a, b, c), out.data, a.data, b.data, c.data, operation});
}

Array map(Mode mode, const std::vector<Array>& operands) {
  Dims shape;
  for (const Array& operand : operands) {
    if (operand.dims.size() > shape.size())
      shape.insert(shape.begin(), operand.dims.size() - shape.size(), 1);
    const auto trailing = shape.end() - std::ssize(operand.dims);
    std::ranges::transform(operand.dims, std::ranges::subrange(trailing, shape.end()), trailing,
                           std::ranges::max);
  }
  Array out = operands[0].program->array(shape);
  map_into(out, {mode}, operands);
  return out;
}

Array take(const Array& table, int axis, const Array& indices) {
  Array rest = table;
  rest.dims[axis] = indices.dims[0];
  rest.strides[axis] = 0;
  Array along{.dims = rest.dims, .strides = Dims(rest.rank())};
  along.strides[axis] = indices.strides[0];
  Array out = table.program->array(rest.dims);
  table.program->add(Take{walk_over(out, rest, along), out.data, table.data, indices.data,
                          table.strides[axis], static_cast<double>(table.dims[axis])});
  return out;
}

Array look_up(const Array& table, const Array& indices) {
  return take(table, 0, indices.reshaped({indices.elements()})).reshaped(indices.dims);
}

Array repeated(const Array& x, int axis, int64_t times, int64_t count) {
  if (times == 1) return x;
  return take(x, axis, x.program->tabulated(count, [&](int64_t i) { return i / times; }));
}

Array padded(const Array& x, const Dims& before, const Dims& after, double value) {
  Dims shape = x.dims;
  for (int axis = 2; axis < x.rank(); ++axis) shape[axis] += before[axis - 2] + after[axis - 2];
  if (shape == x.dims) return x;
  Array whole = x.program->filled(shape, value);
  Array inside = whole;
  for (int axis = 2; axis < x.rank(); ++axis) inside = inside.slice(axis, before[axis - 2], x.dims[axis]);
  copy_into(inside, x);
  return whole;
}

}  // namespace twinproof::dnn

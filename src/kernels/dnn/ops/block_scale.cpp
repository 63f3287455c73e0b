#include <cmath>
#include <numbers>

#include "kernels/dnn/ops/codes.h"

namespace twinproof::dnn {
namespace {

/// This is exact for a whole exponent.
Array two_to_the(const Array& exponent) {
  constexpr int kBeyondDouble = 1100;
  Program& program = *exponent.program;
  const Array bound = program.scalar(kBeyondDouble);
  const Array bounded = map(Mode::kMax, {map(Mode::kMin, {exponent, bound}), map(Mode::kNeg, {bound})});
  const Array whole = map(Mode::kFloor, {bounded});
  const Array powers = program.tabulated(
      2 * kBeyondDouble + 1, [](int64_t i) { return std::ldexp(1, static_cast<int>(i) - kBeyondDouble); });
  return look_up(powers, whole + bound) *
         map(Mode::kExp, {(bounded - whole) * program.scalar(std::numbers::ln2)});
}

/// The largest element of each block along `axis`.
Array greatest_in_blocks(const Array& x, int axis, int64_t block, const Dims& blocks) {
  Dims shape = x.dims;
  block = std::min(block, shape[axis]);
  shape[axis] = blocks[axis] * block;
  const Array whole = x.program->filled(shape, 0);
  copy_into(whole.slice(axis, 0, x.dims[axis]), x);
  const int64_t inner = whole.strides[axis];
  const int64_t outer = graph::product_of(blocks) / inner;
  return reduce(whole.reshaped({outer, block, inner}), {outer, 1, inner}, Combine::kGreatest)
      .reshaped(blocks);
}

}  // namespace

Results lower(const graph::Dequantize& dequantize, const Ports& ports) {
  const Array& x = ports["x"];
  Array scale = dequantize.is_negative_scale ? two_to_the(map(Mode::kNeg, {ports["scale"]})) : ports["scale"];
  for (int axis = 0; axis < x.rank(); ++axis)
    scale = repeated(scale, axis, dequantize.block[axis], x.dims[axis]);
  return {{"y", x * scale}};
}

Results lower(const graph::Quantize& quantize, const Ports& ports) {
  Program& program = ports.program;
  const Array& x = ports["x"];
  const Array greatest =
      greatest_in_blocks(map(Mode::kAbs, {x}), quantize.axis, quantize.block, ports.dims("scale"));
  program.forbid(
      greatest_of(greatest * program.scalar(0)),
      "the tensor " + ports.tensors.at("x")->label() + " is to be quantized, but holds NaN or infinity");
  const Array largest = program.scalar(largest_of(*ports.tensors.at("y")));
  const Array scale = rounded_up(greatest / largest, *ports.tensors.at("scale"));
  const Array each = repeated(scale, quantize.axis, quantize.block, x.dims[quantize.axis]);
  const Array y = map(Mode::kMax, {map(Mode::kMin, {x / each, largest}), map(Mode::kNeg, {largest})});
  return {{"y", where(each, y, program.scalar(0))}, {"scale", scale}};
}

}  // namespace twinproof::dnn

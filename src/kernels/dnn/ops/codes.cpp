#include "kernels/dnn/ops/codes.h"

#include <cmath>

namespace twinproof::dnn {
namespace {

/// Stores `x` as one type, and reads those bits as another of the same size.
Array reread(const Array& x, ElementType stored, ElementType read) {
  const Array bits = x.program->array(x.dims);
  Array out = x.program->array(x.dims);
  auto* file = reinterpret_cast<std::byte*>(bits.data);
  x.program->add(Narrow{walk_over(x, bits), x.data, file, numeric::Codec(stored)});
  x.program->add(Widen{walk_over(out, bits), out.data, file, numeric::Codec(read)});
  return out;
}

/// Counts the thresholds that `x` exceeds, by bisection.
Array count_below(const Array& x, const std::vector<double>& thresholds) {
  Program& program = *x.program;
  const Array table = program.constant(thresholds);
  Array count = program.filled(x.dims, 0);
  for (size_t step = thresholds.size() / 2; step > 0; step /= 2) {
    const Array further = count + program.scalar(static_cast<double>(step));
    count = where(map(Mode::kCmpGt, {x, look_up(table, further - program.scalar(1))}), further, count);
  }
  return count;
}

}  // namespace

Array rounded(const Array& x, ElementType type) { return reread(x, type, type); }

double largest_of(const graph::Tensor& tensor) {
  if (!tensor.type) return tensor.small_float()->largest();
  const numeric::Codec codec(*tensor.type);
  const uint64_t highest = codec.encode(numeric::series::kInfinity);
  return codec.decode(std::isinf(codec.decode(highest)) ? highest - 1 : highest);
}

Array rounded_up(const Array& x, const graph::Tensor& like) {
  if (!like.type) return decoded(count_below(x, like.small_float()->thresholds(true)), *like.small_float());
  Array wanted = map(Mode::kMin, {x, x.program->scalar(largest_of(like))});
  const int bytes = numeric::info_of(*like.type).bytes;
  if (bytes == sizeof(double)) return wanted;
  const ElementType code = bytes == 1   ? ElementType::kUint8
                           : bytes == 2 ? ElementType::kUint16
                                        : ElementType::kUint32;
  const Array is_short = map(Mode::kCmpLt, {rounded(wanted, *like.type), wanted});
  return reread(reread(wanted, *like.type, code) + is_short, code, *like.type);
}

Array encoded(const Array& x, const graph::SmallFloat& type) {
  const Array code = count_below(map(Mode::kAbs, {x}), type.thresholds());
  const Array beyond = x.program->scalar(type.magnitudes);
  if (type.is_signed()) return where(map(Mode::kCmpLt, {x, x.program->scalar(0)}), code + beyond, code);
  return where(map(Mode::kCmpEq, {x, x}), code, beyond);
}

Array decoded(const Array& codes, const graph::SmallFloat& type) {
  return look_up(codes.program->constant(type.values), codes);
}

Array regrouped(const Array& codes, int from, int to, int64_t count) {
  constexpr int kWord = 24;  // Codes of 4, 6 and 8 bits all fill it.
  Program& program = *codes.program;
  const auto weights = [&](int bits) {
    return program.tabulated(kWord / bits,
                             [&](int64_t i) { return std::ldexp(1, static_cast<int>(i) * bits); });
  };
  const auto words = numeric::ceil_div<int64_t>(codes.elements(), kWord / from);
  const Array whole = program.filled({words * (kWord / from)}, 0);
  copy_into(whole.slice(0, 0, codes.elements()), codes);
  const Array word = reduce(whole.reshaped({words, kWord / from}) * weights(from), {words, 1}, Combine::kSum);
  const Array shifted = map(Mode::kFloor, {word / weights(to)});
  const Array base = program.scalar(1 << to);
  return (shifted - base * map(Mode::kFloor, {shifted / base})).reshaped({count});
}

}  // namespace twinproof::dnn

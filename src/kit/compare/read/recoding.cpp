#include "kit/compare/read/recoding.h"

#include <array>
#include <bit>
#include <cstring>

#include "base/mapped_file.h"

namespace twinproof::compare {
namespace {

/// `recode` is given packed elements and their count, writes their values, and returns how many bytes it
/// wrote.
Tensor recoded(const Tensor& from, ElementType type, const Shape& shape, auto recode) {
  constexpr int64_t kRun =
      6 << 12;  // It splits neither a complex number nor three bytes of four 6-bit floats.
  std::vector<std::byte> scratch(kRun * from.element_bytes());
  int64_t done = 0;
  const base::MappedFile file = base::MappedFile::spool([&](std::span<char> buffer) -> size_t {
    const auto count = static_cast<int>(std::min(kRun, from.count() - done));
    const std::byte* elements = from.packed(done, count, scratch.data());
    done += count;
    return count == 0 ? 0
                      : recode(reinterpret_cast<const uint8_t*>(elements), count,
                               reinterpret_cast<uint8_t*>(buffer.data()));
  });
  Tensor tensor = Tensor::of({file.bytes().data(), type, shape});
  tensor.owner = file.owner();
  return tensor;
}

uint8_t e4m3_of(unsigned code, NarrowFloat format) {
  const unsigned sign = code >> (format.bits - 1) << 7;
  const unsigned magnitude = code & ((1U << (format.bits - 1)) - 1);
  if (magnitude == 0) return sign;
  const auto field = static_cast<int>(magnitude >> format.fraction_bits);
  const unsigned one = 1U << format.fraction_bits;
  const unsigned significand = magnitude % one + (field > 0 ? one : 0);
  const int top = static_cast<int>(std::bit_width(significand)) - 1;
  const int exponent = std::max(field, 1) - format.bias - format.fraction_bits + top;
  return sign | (exponent + 7) << 3 | (significand << (3 - top) & 7);
}

/// Recodes an expanded tensor's elements once each, and expands the result. Only the last extent may change.
Tensor recoded_once(const Tensor& from, ElementType type, const Shape& shape, auto recode) {
  Tensor few = from;
  Shape few_shape = shape;
  for (size_t axis = 0; shape.size() == from.shape.size() && axis < shape.size(); ++axis) {
    if (from.strides[axis] == 0 && shape[axis] > 1 && shape[axis] == from.shape[axis])
      few.shape[axis] = few_shape[axis] = 1;
  }
  Tensor tensor = recoded(few, type, few_shape, recode);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (few_shape[axis] != shape[axis]) tensor.strides[axis] = 0;
  }
  tensor.shape = shape;
  return tensor;
}

}  // namespace

Tensor widened(const Tensor& bytes, NarrowFloat format, const Shape& shape) {
  std::array<uint8_t, 64> values{};
  const unsigned codes = 1U << format.bits;
  for (unsigned code = 0; code < codes; ++code) values[code] = e4m3_of(code, format);
  return recoded_once(bytes, ElementType::kFp8E4m3, shape, [&](const uint8_t* from, int count, uint8_t* to) {
    size_t written = 0;
    unsigned pending = 0;
    for (int i = 0, held = 0; i < count; ++i) {
      pending |= from[i] << held;
      for (held += 8; held >= format.bits; held -= format.bits, pending >>= format.bits)
        to[written++] = values[pending & (codes - 1)];
    }
    return written;
  });
}

Tensor scales_of(const Tensor& bytes) {
  return recoded_once(bytes, ElementType::kBf16, bytes.shape,
                      [](const uint8_t* from, int count, uint8_t* to) {
                        for (int i = 0; i < count; ++i) {
                          // The top bit of the fraction makes the subnormal 2^-127 of code 0, and the NaN of
                          // code 255.
                          const uint16_t value = from[i] << 7 | (from[i] == 0 || from[i] == 255 ? 0x40 : 0);
                          std::memcpy(to + 2 * i, &value, 2);
                        }
                        return 2 * count;
                      });
}

Tensor with_signs_flipped(const Tensor& tensor, bool of_real, bool of_imaginary) {
  const int bytes = tensor.element_bytes();
  Tensor flipped =
      recoded_once(tensor, tensor.type, tensor.shape, [&](const uint8_t* from, int count, uint8_t* to) {
        std::memcpy(to, from, count * bytes);
        for (int i = 0; i < count; ++i) {
          if (tensor.is_complex && i % 2 == 1 ? of_imaginary : of_real) to[(i + 1) * bytes - 1] ^= 0x80;
        }
        return count * bytes;
      });
  flipped.is_complex = tensor.is_complex;
  return flipped;
}

}  // namespace twinproof::compare

#include "numeric/codec.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace twinproof::numeric::codec_test {
namespace {

using enum ElementType;

double defined_value(ElementType type, uint64_t code) {
  return static_cast<double>(value_of(type, reinterpret_cast<const std::byte*>(&code)));
}

TEST(Codec, EveryShortFloatDecodesAsDefinedAndRoundsToNearestEven) {
  for (size_t number = 0; number < element_types().size(); ++number) {
    const auto type = static_cast<ElementType>(number);
    const ElementInfo& info = info_of(type);
    if (!info.is_float() || info.bytes > 2) continue;
    SCOPED_TRACE(info.name);
    const Codec codec(type);
    const uint64_t sign = uint64_t{1} << (8 * info.bytes - 1);
    for (uint64_t code = 0; code < 2 * sign; ++code) {
      const double value = defined_value(type, code);
      if (std::isnan(value)) {
        ASSERT_TRUE(std::isnan(codec.decode(code)) && std::isnan(defined_value(type, codec.encode(value))));
        continue;
      }
      ASSERT_EQ(from_bits<uint64_t>(codec.decode(code)), from_bits<uint64_t>(value)) << code;
      ASSERT_EQ(codec.encode(value), code);
      const double next = defined_value(type, code + 1);
      if ((code + 1) % sign == 0 || !std::isfinite(next)) continue;
      const double middle = (value + next) / 2;
      ASSERT_EQ(codec.encode(middle), code + code % 2);
      ASSERT_EQ(codec.encode(std::nextafter(middle, value)), code);
      ASSERT_EQ(codec.encode(std::nextafter(middle, next)), code + 1);
    }
  }
}

TEST(Codec, Fp32RoundsAsTheProcessorDoes) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 50'000; ++i) {
    // Few bits make ties; the exponents reach from under the subnormals to beyond the range.
    const auto significand = static_cast<int64_t>(random()) >> (i % 2 == 0 ? 38 : 11);
    const double value = std::ldexp(static_cast<double>(significand), i % 320 - 205);
    ASSERT_EQ(Codec(kFp32).encode(value), from_bits<uint32_t>(static_cast<float>(value))) << value;
  }
}

TEST(Codec, ValuesBeyondATypeSaturateOrBecomeInfinite) {
  const auto rounded = [](ElementType type, double value) {
    return Codec(type).decode(Codec(type).encode(value));
  };
  EXPECT_EQ(rounded(kFp16, 65519.9), 65504);
  EXPECT_EQ(rounded(kFp16, 65520), INFINITY);
  EXPECT_EQ(rounded(kFp8E4m3, -INFINITY), -448);
  EXPECT_EQ(rounded(kInt8, 127.5), 127);
  EXPECT_EQ(rounded(kInt8, -1e300), -128);
  EXPECT_EQ(rounded(kInt8, -2.5), -2);
  EXPECT_EQ(rounded(kInt8, NAN), 0);
  EXPECT_EQ(rounded(kUint8, -3), 0);
  EXPECT_EQ(rounded(kUint8, 254.5), 254);
  EXPECT_EQ(rounded(kInt32, 3e9), INT32_MAX);
  EXPECT_EQ(rounded(kBool, 0.25), 1);
}

}  // namespace
}  // namespace twinproof::numeric::codec_test

// A float as a fixed-point number in two 32-bit limbs. No include guard: see numeric/lanewise.h.

constexpr int kHighLimbBits = 10;  // after the point
constexpr int kLimbBits = 21;      // neither limb's magnitude passes 2^21

/// high · 2^-kHighLimbBits + low · 2^-kBits
struct Limbs {
  Integer high;
  Integer low;
};

/// The multiple of 2^-kBits nearest to `term`, halves to the even one, for |term| < 2^11.
template <int kBits>
TP_HOST_DEVICE Limbs to_limbs(Real term) {
  static_assert(kBits > kHighLimbBits && kBits - kHighLimbBits - 1 <= kLimbBits);
  // Adding 1.5 · 2^23 units rounds to whole units, and leaves their number in the mantissa.
  const Real high_anchor = 0x1.8p23F / (1 << kHighLimbBits);
  const Real low_anchor = 0x1.8p23F / static_cast<float>(int64_t{1} << kBits);
  const Real high = term + high_anchor;
  const Real low = (term - (high - high_anchor)) + low_anchor;
  return {bits_of(high) - bits_of(high_anchor), bits_of(low) - bits_of(low_anchor)};
}

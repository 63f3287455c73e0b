// Two 32-bit limbs hold a float in fixed point. numeric/lanewise.h says why there is no include guard.

constexpr int kHighLimbBits = 10;  // These bits lie after the point.
constexpr int kLimbBits = 21;      // Neither limb's magnitude passes 2^21.

/// The value is high · 2^-kHighLimbBits + low · 2^-kBits
struct Limbs {
  Integer high;
  Integer low;
};

/// Returns the multiple of 2^-kBits nearest to `term`, halves to the even one, for |term| < 2^11.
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

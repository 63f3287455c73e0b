// float_ansnr's filters, on samples with mid-grey at zero. No include guard: see numeric/lanewise.h.

/// The distorted picture's filter is symmetric but not separable. So a column has a weighted sum for each
/// distance from the filter's centre.
struct ColumnSums {
  Integer at_centre;
  Integer beside;
  Integer at_edge;
};

TP_HOST_DEVICE ColumnSums sums_of_column(Integer a, Integer b, Integer c, Integer d, Integer e) {
  const Integer outer = a + e;
  const Integer inner = b + d;
  return {outer * 12 + inner * 52 + c * 127, outer * 7 + inner * 31 + c * 52, outer * 2 + inner * 7 + c * 12};
}

TP_HOST_DEVICE Integer binomial(Integer a, Integer b, Integer c) { return a + b + b + c; }

TP_HOST_DEVICE Integer noise_of(Integer reference, Integer distorted) {
  return reference * float_ansnr::kDistortedGain - distorted * float_ansnr::kReferenceGain;
}

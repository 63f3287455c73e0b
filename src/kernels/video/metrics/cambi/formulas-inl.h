// The float arithmetic of one pixel, in the names of numeric/lanewise.h.

/// The contrast of one step, where the window holds `own` pixels of the centre's code and `other` of a code
/// one step away. The first product is exact, so the second is the exact integer rounded once.
TP_HOST_DEVICE Real step_contrast(Real weight, Integer own, Integer other, const float* reciprocals) {
  return weight * to_real(own) * to_real(other) * look_up(reciprocals, own + other);
}

TP_HOST_DEVICE Integer whole_part(Real contrast) { return truncated(contrast); }

TP_HOST_DEVICE Integer fraction_part(Real contrast) {
  return truncated((contrast - to_real(whole_part(contrast))) * float{1 << cambi::kFractionBits});
}

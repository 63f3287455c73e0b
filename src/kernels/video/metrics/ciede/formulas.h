#pragma once

#include "kernels/video/metrics/ciede/ciede.h"
#include "numeric/lanewise.h"

namespace twinproof::video::ciede {

using namespace numeric::lanewise;
#include "kernels/video/metrics/ciede/formulas-inl.h"

TP_HOST_DEVICE Lab colour_of(int luma, int cb, int cr, const Decoding& decoding) {
  const Rgb rgb = rgb_of(luma, cb, cr, decoding);
  return lab_of({linear_light(rgb.red), linear_light(rgb.green), linear_light(rgb.blue)});
}

TP_HOST_DEVICE Integer difference_of(const Lab& reference, const Lab& distorted) {
  const Pair pair = pair_of(reference, distorted);
  return distance(pair, hues_of(pair));
}

}  // namespace twinproof::video::ciede

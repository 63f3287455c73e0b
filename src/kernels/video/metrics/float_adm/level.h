// What a twin's pass over one scale is given.
#pragma once

#include "kernels/video/core/centred.h"
#include "kernels/video/metrics/float_adm/float_adm.h"

namespace twinproof::video::float_adm {

constexpr int kPictures = 2;

/// Both pictures' approximation bands at one scale: Geometry::needed of each, with packed rows.
using Approximations = std::array<float*, kPictures>;

constexpr size_t stored_values(const Scale& scale) {
  return static_cast<size_t>(scale.needed.width()) * scale.needed.height();
}

struct Level {
  Scale scale;
  std::array<CentredPlane, kPictures> sources;
  Rect stored;                    // the part of the scale's input that `sources` hold
  Approximations approximations;  // null at the last scale

  static Level first(const Settings& settings, const PicturePair& pair, const Approximations& to) {
    const int depth = settings.format.depth;
    return {settings.scales[0],
            {CentredPlane::of(pair.reference[0], depth), CentredPlane::of(pair.distorted[0], depth)},
            whole(settings.format.size),
            to};
  }

  Level next(const Scale& next_scale, const Approximations& to) const {
    const Size size{scale.needed.width(), scale.needed.height()};
    return {next_scale,
            {CentredPlane::of(approximations[0], size), CentredPlane::of(approximations[1], size)},
            scale.needed,
            to};
  }

  TP_HOST_DEVICE float* approximation(int picture, int x, int y) const {
    return approximations[picture] + ptrdiff_t{y - scale.needed.top} * scale.needed.width() +
           (x - scale.needed.left);
  }
};

}  // namespace twinproof::video::float_adm

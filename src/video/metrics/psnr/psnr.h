// Peak signal-to-noise ratio. The sums are the squared errors of the first `planes` planes.
#pragma once

#include "video/kernel.h"

namespace twinproof::video::psnr {

struct Settings {
  Format format;
  int planes = kPlanes;
};

std::unique_ptr<HostKernel> make_reference(const Settings& settings);
std::unique_ptr<HostKernel> make_simd(const Settings& settings);

}  // namespace twinproof::video::psnr

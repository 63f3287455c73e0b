// Motion: the one sum is that of |blur(earlier − current)| over the reference's luma, in 1/256 of an 8-bit
// level. motion_v2 is the same measure under the VMAFx fork's keys.
#pragma once

#include "kernels/video/core/kernel.h"

namespace twinproof::video::motion {

struct Settings {
  Format format;
  int lag = 1;  // frames between the two that are subtracted
};

std::unique_ptr<HostKernel> make_reference(const Settings& settings);
std::unique_ptr<HostKernel> make_simd(const Settings& settings);

}  // namespace twinproof::video::motion

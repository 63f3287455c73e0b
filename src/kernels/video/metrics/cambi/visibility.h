// Which steps between codes a viewer can see.
#pragma once

#include "kernels/video/metrics/cambi/cambi.h"

namespace twinproof::video::cambi {

enum class Transfer : uint8_t { kBt1886, kPq };

/// The steps of 1 to `count` codes. One is visible where it changes the luminance by more than the share
/// `just_visible`, and banding under `least_luminance` (cd/m²) is ignored.
Steps visible_steps(int count, Transfer transfer, double just_visible, double least_luminance);

}  // namespace twinproof::video::cambi

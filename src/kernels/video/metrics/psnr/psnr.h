// Sums of terms that each depend on one pair of samples: psnr, float_psnr and float_moment.
#pragma once

#include "kernels/video/core/kernel.h"

namespace twinproof::video::psnr {

enum class Measure : uint8_t {
  kError,       // the squared error
  kFloatError,  // the same, with each square rounded to a float
  kMoments,     // the reference and the distorted sample, then their squares rounded to floats
};

TP_HOST_DEVICE constexpr int sums_per_plane(Measure measure) { return measure == Measure::kMoments ? 4 : 1; }

/// The sums are those of `measure`, for each of the first `planes` planes. A term is below 2^32, so a sum
/// holds 2^32 samples.
struct Settings {
  Format format;
  int planes = kPlanes;
  Measure measure = Measure::kError;
};

std::unique_ptr<HostKernel> make_reference(const Settings& settings);
std::unique_ptr<HostKernel> make_simd(const Settings& settings);

}  // namespace twinproof::video::psnr

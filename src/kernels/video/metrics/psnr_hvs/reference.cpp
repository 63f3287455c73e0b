#include "kernels/video/core/grid.h"
#include "kernels/video/metrics/psnr_hvs/formulas.h"

namespace twinproof::video::psnr_hvs {
namespace {

using namespace scalar;

struct Spectrum {
  std::array<Line, kBlock> rows{};
  float mask = 0;
};

Spectrum analyse(const Plane& plane, int depth, int left, int top, const Weights& weights) {
  Spectrum spectrum;
  Quadrants quadrants{};
  for (int x = 0; x < kBlock; ++x) {
    Line column;
    for (int y = 0; y < kBlock; ++y) column[y] = sample_at(plane, depth, left + x, top + y);
    add_column(quadrants, x, column);
    column = transform(column);
    for (int y = 0; y < kBlock; ++y) spectrum.rows[y][x] = column[y];
  }
  for (Line& row : spectrum.rows) row = transform(row);
  float energy = 0;
  for (int y = 0; y < kBlock; ++y) energy += row_energy(spectrum.rows[y], weights[y]);
  spectrum.mask = mask_strength(energy, quadrants);
  return spectrum;
}

void sum_frame(const Settings& settings, const Frames& frames, std::span<Sum> sums) {
  const int depth = settings.format.depth;
  for (int plane = 0; plane < kPlanes; ++plane) {
    const Size size = settings.format.plane_size(plane);
    const Weights& weights = settings.weights[plane];
    for (int top = 0; top + kBlock <= size.height; top += kStep) {
      for (int left = 0; left + kBlock <= size.width; left += kStep) {
        const Spectrum reference = analyse(frames[0].reference[plane], depth, left, top, weights);
        const Spectrum distorted = analyse(frames[0].distorted[plane], depth, left, top, weights);
        const float mask = larger(reference.mask, distorted.mask);
        float error = 0;
        for (int y = 0; y < kBlock; ++y)
          error += row_error(reference.rows[y], distorted.rows[y], mask, weights[y]);
        const std::array limbs = limbs_of(error * settings.error_scale());
        for (int limb = 0; limb < kLimbs; ++limb) sums[plane * kLimbs + limb] += limbs[limb];
      }
    }
  }
}

}  // namespace

std::unique_ptr<HostKernel> make_reference(const Settings& settings) {
  return host_kernel(settings, sum_frame);
}

}  // namespace twinproof::video::psnr_hvs

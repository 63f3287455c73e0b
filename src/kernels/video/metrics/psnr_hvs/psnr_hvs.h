// PSNR-HVS-M. Each plane has two sums: the whole parts and the fractions of its blocks' errors, in squared
// 8-bit levels.
#pragma once

#include "kernels/video/core/kernel.h"

namespace twinproof::video::psnr_hvs {

/// Neighbouring blocks share a row or a column.
constexpr int kBlock = 8;
constexpr int kStep = 7;

constexpr int kDeepest = 12;  // bits; the transform's products would pass 32 bits at 16

enum Limb : uint8_t { kWhole, kFraction, kLimbs };
constexpr int kFractionBits = 30;

/// The transform keeps energy, to within its roundings, and no squared weight reaches 7. So a block's error
/// is below 7 · 64 · 256², and both limbs are at most 2^kFractionBits.
static_assert(7 * 64 * 256 * 256 < 1 << (kFractionBits - 1));
static_assert(int64_t{1} << (64 - kFractionBits) > int64_t{16384} * 16384, "more blocks than a sum can take");

/// For the coefficients of one vertical frequency.
struct WeightRow {
  std::array<float, kBlock> sensitivity;
  std::array<float, kBlock> masking;    // what a coefficient's energy adds to the mask; 0 for DC
  std::array<float, kBlock> threshold;  // the error that a mask of 1 hides; 0 for DC
};

using Weights = std::array<WeightRow, kBlock>;

struct Settings {
  Format format;
  std::array<Weights, kPlanes> weights{};

  /// Takes a squared error to 8-bit levels.
  float error_scale() const { return 1 / static_cast<float>(1 << 2 * (format.depth - 8)); }
};

/// Left-over columns and rows are in no block.
constexpr Size blocks_in(Size plane) { return {(plane.width - 1) / kStep, (plane.height - 1) / kStep}; }

std::unique_ptr<HostKernel> make_reference(const Settings& settings);
std::unique_ptr<HostKernel> make_simd(const Settings& settings);

}  // namespace twinproof::video::psnr_hvs

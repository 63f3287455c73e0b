// float_ssim and float_ms_ssim: the same terms, summed over one level or over a pyramid of five. Each level
// has four signed sums, of the product of the three terms and of each term, in units of 2^−kFractionBits.
#pragma once

#include "kernels/video/core/kernel.h"

namespace twinproof::video::float_ssim {

constexpr int kRadius = 5;        // of the window, which is used only where it lies wholly inside a level
constexpr int kShrinkRadius = 4;  // of the filter from one level to the next
constexpr int kMostLevels = 5;

enum Term : uint8_t { kProduct, kLuminance, kContrast, kStructure, kTerms };

/// The pyramid's filters have an absolute gain of 1.91 at most, so every level stays within 128 ± 245. The
/// window's excess weight and rounding then move a moment by less than 1, and a covariance can exceed the
/// product of the deviations by at most √(2 · 245² + 1) + 1. So no term reaches ±13.
constexpr int kFractionBits = 24;
constexpr int kTermBits = kFractionBits + 4;
static_assert(kTermBits + numeric::ceil_log2(16384 * 32768) < 63);

struct Settings {
  Format format;
  int box = 1;  // level 0 holds the means of boxes of this side; below 128 in the largest frame
  int levels = 1;

  /// Takes a code, or the sum of a box of them, to the range of 8 bits.
  constexpr float unit() const {
    return 1.0F / static_cast<float>(box * box) / static_cast<float>(1 << (format.depth - 8));
  }

  constexpr Size level_size(int level) const {
    // An odd side gains a sample whatever the box is, as in libvmaf.
    const auto side = [&](int n) { return numeric::ceil_div(box == 1 ? n : n / box + n % 2, 1 << level); };
    return {side(format.size.width), side(format.size.height)};
  }

  /// Levels from this one on are planes of floats; before it is the picture itself.
  constexpr int first_stored_level() const { return box == 1 ? 1 : 0; }
};

/// The reference's plane and the distorted picture's.
using PlanePair = std::array<Plane, 2>;

/// A level in working memory, which holds one plane after the other.
struct StoredLevel {
  float* data = nullptr;
  Size size;

  /// Rows are padded to whole cache lines, so that a vector can be stored at the end of one.
  TP_HOST_DEVICE ptrdiff_t stride() const { return numeric::round_up(size.width, 16); }
  TP_HOST_DEVICE float* row(int side, int y) const { return data + (side * size.height + y) * stride(); }
  size_t floats() const { return 2 * stride() * size.height; }
  PlanePair planes() const {
    const ptrdiff_t pitch = stride() * ptrdiff_t{sizeof(float)};
    return {Plane{row(0, 0), pitch, size}, Plane{row(1, 0), pitch, size}};
  }
};

/// Mirrors an index with the edge sample repeated at both ends. Those further out than one reflection, which
/// only unused outputs read, stay inside too.
TP_HOST_DEVICE constexpr int fold(int i, int length) {
  return mirror(i < 0 ? -1 - i : i, length, Border::kRepeatLast);
}

std::unique_ptr<HostKernel> make_reference(const Settings& settings);
std::unique_ptr<HostKernel> make_simd(const Settings& settings);

}  // namespace twinproof::video::float_ssim

// Host and device code share these pictures and their geometry.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "numeric/integer.h"

namespace twinproof::video {

enum class Chroma : uint8_t { k420, k422, k444 };

constexpr int kPlanes = 3;  // Y, Cb, Cr

struct Size {
  int width = 0;
  int height = 0;

  constexpr int64_t area() const { return int64_t{width} * height; }
  friend bool operator==(Size, Size) = default;
};

/// A Rect holds columns [left, right) of rows [top, bottom).
struct Rect {
  int left = 0;
  int top = 0;
  int right = 0;
  int bottom = 0;

  TP_HOST_DEVICE constexpr int width() const { return right - left; }
  TP_HOST_DEVICE constexpr int height() const { return bottom - top; }
  TP_HOST_DEVICE constexpr bool has_row(int y) const { return y >= top && y < bottom; }
  TP_HOST_DEVICE constexpr bool has(int x, int y) const { return x >= left && x < right && has_row(y); }
};

constexpr Rect whole(Size size) { return {0, 0, size.width, size.height}; }

struct Format {
  Size size;
  int depth = 8;  // It is 8, 10, 12 or 16 bits. Above 8, a sample is the low bits of a uint16_t
  Chroma chroma = Chroma::k420;

  constexpr int sample_bytes() const { return depth > 8 ? 2 : 1; }

  /// Subsampled sizes round up.
  constexpr Size plane_size(int plane) const {
    if (plane == 0 || chroma == Chroma::k444) return size;
    return {(size.width + 1) / 2, chroma == Chroma::k420 ? (size.height + 1) / 2 : size.height};
  }

  constexpr size_t row_bytes(int plane) const {
    return static_cast<size_t>(plane_size(plane).width) * sample_bytes();
  }
  constexpr size_t plane_bytes(int plane) const { return row_bytes(plane) * plane_size(plane).height; }
  constexpr size_t frame_bytes() const { return plane_bytes(0) + 2 * plane_bytes(1); }
  friend bool operator==(const Format&, const Format&) = default;
};

/// A Plane is a view of host or device memory. On a device, rows start at multiples of gpu::kAlignment.
struct Plane {
  const void* data = nullptr;
  ptrdiff_t pitch = 0;  // The next row starts this many bytes further.
  Size size;

  template <class Sample>
  TP_HOST_DEVICE const Sample* row(int y) const {
    return reinterpret_cast<const Sample*>(static_cast<const char*>(data) + y * pitch);
  }
};

/// A plane that no metric asked for has no data.
using Picture = std::array<Plane, kPlanes>;

struct PicturePair {
  Picture reference;
  Picture distorted;
};

/// Calls `function` with a value of the sample type that `depth` is stored in.
template <class Function>
void with_sample_type(int depth, Function function) {
  if (depth == 8) {
    function(uint8_t{});
  } else {
    function(uint16_t{});
  }
}

/// A Border says how a filter reads beyond the ends of an axis. Both reflect index −i to i.
enum class Border : uint8_t {
  kReflect,     // index n reads n − 2
  kRepeatLast,  // index n reads n − 1
};

/// Indices further out than one reflection, which only unused outputs read, stay inside the axis too.
TP_HOST_DEVICE constexpr int mirror(int i, int length, Border border = Border::kReflect) {
  if (i < 0) i = -i;
  if (i >= length) i = 2 * length - (border == Border::kReflect ? 2 : 1) - i;
  return i < 0 ? 0 : i;
}

}  // namespace twinproof::video

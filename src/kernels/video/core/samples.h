// These functions check and change one plane in host memory, which is packed unless it is lent.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "kernels/video/core/picture.h"

namespace twinproof::video {

/// Returns "Y", "Cb" or "Cr".
const char* plane_name(int plane);

/// Returns the complaint about `sample`, such as "the sample 1024", being too large for `depth` bits.
std::string above_the_depth(int plane, const std::string& sample, int depth);

/// `samples` may be any run of whole samples.
bool has_sample_above(int depth, std::span<const std::byte> samples);

/// Throws if a sample is above the depth: kernels size their tables and sums by it.
void check_samples(const Format& format, int plane, const std::byte* samples);

/// A LentPicture lies in the caller's memory, with rows at any pitch and alignment.
struct LentPicture {
  Picture picture;
  bool on_device = false;
  std::optional<void*> stream;  // The work on this stream writes the picture.
};

/// Throws if a caller's plane is null or its rows overlap.
void check_lent_plane(const Plane& from, const Format& format, int plane);

/// Copies a plane of any pitch into packed rows, in parallel.
void pack_rows(const Plane& from, size_t row_bytes, std::byte* to);

/// Writes the chroma of a grey picture.
void fill_neutral(const Format& format, int plane, std::byte* samples);

}  // namespace twinproof::video

// Checks and changes on one packed plane in host memory.
#pragma once

#include <span>
#include <string>

#include "video/picture.h"

namespace twinproof::video {

/// "Y", "Cb" or "Cr".
const char* plane_name(int plane);

/// The complaint about `sample`, such as "the sample 1024", being too large for `depth` bits.
std::string above_the_depth(int plane, const std::string& sample, int depth);

/// Of any run of whole samples.
bool has_sample_above(int depth, std::span<const std::byte> samples);

/// Throws if a sample is above the depth: kernels size their tables and sums by it.
void check_samples(const Format& format, int plane, const std::byte* samples);

/// The chroma of a grey picture.
void fill_neutral(const Format& format, int plane, std::byte* samples);

/// Shifts a plane of `format` left to `depth` bits, in place; there must be room for the deeper samples.
void deepen(const Format& format, int plane, int depth, std::byte* samples);

}  // namespace twinproof::video

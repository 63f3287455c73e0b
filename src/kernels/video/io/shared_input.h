#pragma once

#include <vector>

#include "kernels/video/io/input.h"

namespace twinproof::video {

/// Returns `count` Inputs that each give all the frames of `input`, which is read and decoded once. Each
/// needs a thread of its own, since none gets far ahead of another that still exists. Each must be told about
/// `decode_on` before any gives a frame; the offer is taken only if all make it.
std::vector<std::unique_ptr<Input>> share(std::unique_ptr<Input> input, size_t count);

}  // namespace twinproof::video

#pragma once

#include <functional>

#include "video/engine.h"

namespace twinproof::video {

/// Reads every pair of `clips` and runs it through `engine`, on the threads of the calling task arena.
/// `take` gets each frame's sums, in frame order. Of several errors, that of the earliest frame is thrown.
/// Returns the number of frames.
int64_t run_pipeline(ClipPair& clips, Engine& engine,
                     const std::function<void(int64_t, std::span<const Sum>)>& take);

}  // namespace twinproof::video

#pragma once

#include <string>

#include "video/score.h"

namespace twinproof::video {

/// One HTML page with no script and nothing to fetch: each score over time, with its worst frames. Its size
/// does not grow with the length of the clip.
std::string plot_page(const ScoreResult& result, const ClipSelection& clips);

}  // namespace twinproof::video

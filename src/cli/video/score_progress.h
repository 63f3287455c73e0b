#pragma once

#include "kernels/video/score.h"

namespace twinproof::cli {

/// Returns vmaf's progress line, followed by a bar and the time left where the number of frames is known.
std::string progress_line(int64_t done, std::optional<int64_t> most, double seconds);

/// Says on standard error, which must be a terminal, what is being scored. The result keeps one line of
/// progress up to date, and ends that line when it is destroyed.
video::ScoreRequest::Progress show_progress(const video::ScoreResult& so_far, std::optional<int64_t> most);

}  // namespace twinproof::cli

#include "kernels/video/clips/alignment.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.h"

namespace twinproof::video {
namespace {

/// A smaller difference between two distances, of half an 8-bit level at each point, says nothing.
constexpr double kLeastGain = 4.0 * Sketch::kSide * Sketch::kSide;
/// Even the poorest encodes of slow scenes are no nearer than 0.86 of their distance to any other frame.
constexpr double kMuchNearer = 0.75;
constexpr int kConvincingRun = 3;

double distance(const Sketch& a, const Sketch& b) {
  int32_t sum = 0;
  for (size_t i = 0; i < a.points.size(); ++i) {
    const auto difference = static_cast<int16_t>(a.points[i] - b.points[i]);
    sum += difference * difference;
  }
  return sum;
}

bool is_much_nearer(double one, double other) {
  return one < kMuchNearer * other && one + kLeastGain < other;
}

}  // namespace

void AlignmentWatch::add(const Sketches& pair) {
  if (finding_) return;
  recent_.push_back(pair);
  if (recent_.size() > runs_.size()) recent_.pop_front();
  if (++added_ > kReach) examine_next();
}

void AlignmentWatch::examine_next() {
  const int64_t frame = examined_++;
  const int64_t at = frame - (added_ - std::ssize(recent_));
  const auto& [reference, distorted] = recent_[at];
  if (!reference || !distorted) return;
  const double own = distance(*reference, *distorted);
  double least = INFINITY;
  int offset = 0;
  for (int k = 1; k <= kReach; k = k > 0 ? -k : 1 - k) {
    if (at + k < 0 || at + k >= std::ssize(recent_) || !recent_[at + k][0]) continue;
    if (const double other = distance(*recent_[at + k][0], *distorted); other < least)
      std::tie(least, offset) = std::pair(other, k);
  }
  if (own + kLeastGain / 4 < least) runs_ = {};
  if (!is_much_nearer(least, own)) return;
  Run& run = runs_.at(offset + kReach);
  if (run.length++ == 0) run.first = frame;
  if (run.length < kConvincingRun) return;
  const bool is_from_start = run.first <= std::max(-offset, 0);
  finding_ = fmt::format(
      "the pictures are out of step from frame {} on, where the distorted clip is {} {} the reference; {}",
      is_from_start ? 0 : run.first, base::counted(numeric::magnitude(offset), "frame"),
      offset > 0 ? "ahead of" : "behind",
      is_from_start ? "--sync finds such an offset"
      : offset > 0  ? "it seems to have dropped frames there"
                    : "it seems to have repeated frames there");
}

std::optional<std::string> AlignmentWatch::finish() {
  while (!finding_ && examined_ < added_) examine_next();
  return finding_;
}

namespace {

/// Distorted frame n shows reference frame n + `frames`.
struct Offset {
  int64_t frames = 0;
  double distance = 0;
};

constexpr double kClearly = 1.1;

std::optional<Offset> offset_between(std::span<const Sketch> reference, std::span<const Sketch> distorted,
                                     int64_t reach) {
  const int64_t least_overlap =
      numeric::ceil_div(std::min(std::ssize(reference), std::ssize(distorted)), ptrdiff_t{4});
  std::multimap<double, int64_t> offsets;
  double unshifted = 0;
  for (int64_t k = 0; k <= reach; k = k > 0 ? -k : 1 - k) {
    const int64_t first = std::max<int64_t>(-k, 0);
    const int64_t end = std::min(std::ssize(distorted), std::ssize(reference) - k);
    if (end - first < std::max<int64_t>(least_overlap, 1)) continue;
    double sum = 0;
    for (int64_t n = first; n < end; ++n) sum += distance(reference[n + k], distorted[n]);
    const double mean = offsets.emplace(sum / static_cast<double>(end - first), k)->first;
    if (k == 0) unshifted = mean;
  }
  if (offsets.empty()) return Offset{};
  const auto [least, best] = *offsets.begin();
  const Offset none{0, unshifted};
  if (best == 0) return none;
  if (!is_much_nearer(least, std::next(offsets.begin(), std::ssize(offsets) / 2)->first))
    return unshifted <= kLeastGain ? std::optional(none) : std::nullopt;
  return unshifted > kClearly * least ? Offset{best, least} : none;
}

/// Returns the number of the frame that is on screen after each interval.
std::vector<int64_t> on_screen(const std::vector<double>& times, double interval, int64_t most) {
  std::vector<int64_t> frames;
  while (!times.empty() && std::ssize(frames) < most) {
    const double time = times.front() + static_cast<double>(frames.size()) * interval;
    if (time > times.back() + interval / 2) break;
    frames.push_back(std::ranges::upper_bound(times, time + interval / 2) - times.begin() - 1);
  }
  return frames;
}

}  // namespace

std::optional<std::array<int64_t, 2>> frames_to_skip(const std::array<Opening, 2>& clips, int64_t reach,
                                                     std::optional<double> interval) {
  const std::optional<Offset> by_position = offset_between(clips[0].sketches, clips[1].sketches, reach);
  // Dropped frames, or another rate, look like an offset by position, and pairing by time would count them
  // twice.
  const int64_t most = std::max(std::ssize(clips[0].times), std::ssize(clips[1].times));
  std::array<std::vector<int64_t>, 2> shown;
  std::array<std::vector<Sketch>, 2> seen;
  for (size_t side = 0; side < 2 && interval; ++side) {
    shown[side] = on_screen(clips[side].times, *interval, 2 * most);
    for (const int64_t frame : shown[side]) seen[side].push_back(clips[side].sketches[frame]);
  }
  const std::optional<Offset> by_time = interval ? offset_between(seen[0], seen[1], reach) : std::nullopt;
  const bool goes_by_time = by_time && (!by_position || by_time->distance <= by_position->distance ||
                                        (by_position->frames != 0 && by_time->frames == 0));
  if (!goes_by_time && !by_position) return std::nullopt;
  const int64_t offset = goes_by_time ? by_time->frames : by_position->frames;
  const size_t early = offset > 0 ? 0 : 1;
  std::array<int64_t, 2> skips{};
  skips[early] =
      goes_by_time && offset != 0 ? shown[early][numeric::magnitude(offset)] : numeric::magnitude(offset);
  return skips;
}

}  // namespace twinproof::video

#include "kernels/video/clips/pairing.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "twinproof/error.h"

namespace twinproof::video {
namespace {

/// Two frames are shown at the same time if they are within this share of the shorter interval. A change of
/// frame rate puts some exactly half of it apart, and containers round.
constexpr double kSameTime = 0.55;
/// A clip may end so many of its intervals after its last frame starts, since a change of rate rounds its
/// length.
constexpr double kLastIntervals = 1.5;
constexpr const char* kLengthAdvice = "--shortest scores the frames that both have";

}  // namespace

void Pairing::Tally::add(int64_t frame) {
  constexpr size_t kMostNamed = 8;
  if (first.size() < kMostNamed) first.push_back(frame);
  ++count;
}

std::string Pairing::Tally::words() const {
  return fmt::format("{} ({}{})", base::counted(count, "frame"), fmt::join(first, ", "),
                     count > std::ssize(first) ? ", …" : "");
}

Pairing::Pairing(const std::array<std::unique_ptr<Input>, 2>& inputs, const ClipSelection& selection)
    : inputs_(inputs),
      selection_(selection),
      mode_(!selection.as_stored &&
                    (inputs[0]->header().has_timestamps() || inputs[1]->header().has_timestamps())
                ? Mode::kUndecided
                : Mode::kByPosition) {}

void Pairing::skip_first_frames() {
  for (int64_t n = 0; n < std::ranges::max(selection_.skip); ++n) {
    for (size_t side = 0; side < 2; ++side) {
      if (n >= selection_.skip[side] || inputs_[side]->next({})) continue;
      throw Error(fmt::format("{}: no frames to score: it has {}, and {} are skipped", inputs_[side]->name(),
                              base::counted(n, "frame"), selection_.skip[side]));
    }
  }
}

std::optional<Input::Frame> Pairing::read(size_t side, const std::optional<PlaneTargets>& targets) {
  return targets ? inputs_[side]->next(*targets) : inputs_[side]->next_kept();
}

/// A clip that states no rate has that of the other.
double Pairing::interval(size_t side) const {
  return 1 / inputs_[side]->header().frame_rate.value_or(inputs_[1 - side]->header().frame_rate.value_or(1));
}

double Pairing::tolerance() const { return kSameTime * std::min(interval(0), interval(1)); }

/// Each clip's time starts with its first frame that is scored.
double Pairing::time_of(size_t side, const Input::Frame& frame) {
  const double time = frame.time.value_or(static_cast<double>(frame.number) * interval(side));
  if (!starts_[side]) starts_[side] = time;
  return time - *starts_[side];
}

bool Pairing::rates_agree() const {
  constexpr double kRoundedRate = 1e-4;  // Containers round; 29.97 and 30 are ten times as far apart.
  return std::abs(interval(0) - interval(1)) <= kRoundedRate * interval(0);
}

Pairing::Mode Pairing::mode_for_disagreeing_times() const {
  const std::array extents = {inputs_[0]->extent(), inputs_[1]->extent()};
  if (!extents[0] || !extents[1]) return rates_agree() ? Mode::kByTime : Mode::kByPosition;
  const auto seconds = [&](size_t side) {
    const double last = inputs_[side]->header().has_timestamps()
                            ? extents[side]->seconds
                            : static_cast<double>(extents[side]->frames - 1) * interval(side);
    return last + static_cast<double>(1 - selection_.skip[side]) * interval(side);
  };
  const bool last_alike =
      std::abs(seconds(0) - seconds(1)) < kLastIntervals * std::max(interval(0), interval(1));
  const int64_t more = extents[0]->frames - extents[1]->frames;
  if (more != 0 && more != selection_.skip[0] - selection_.skip[1]) {
    const auto frames = [&](size_t side) {
      return static_cast<double>(extents[side]->frames - selection_.skip[side]);
    };
    const bool is_nearer_in_time =
        std::abs(std::log(seconds(0) / seconds(1))) < std::abs(std::log(frames(0) / frames(1)));
    return last_alike || rates_agree() || is_nearer_in_time ? Mode::kByTime : Mode::kByPosition;
  }
  // With as many frames, only a copy that is less even than its source has lost some and gained others.
  return last_alike && inputs_[0]->header().has_timestamps() && extents[0]->is_even && !extents[1]->is_even
             ? Mode::kByTime
             : Mode::kByPosition;
}

/// Returns the distorted frame that a viewer sees then, or none after the clip's end.
std::optional<Input::Frame> Pairing::shown_at(double time) {
  bool is_new = false;
  while ((ahead_ || (ahead_ = inputs_[1]->next_kept())) && time_of(1, *ahead_) <= time + tolerance()) {
    if (is_new) passed_.add(shown_->number);
    shown_ = std::exchange(ahead_, std::nullopt);
    is_new = true;
    if (time_of(1, *shown_) >= time - tolerance() / 2) break;
  }
  if (is_new) return shown_;
  if (!ahead_ && time > time_of(1, shown_.value()) + kLastIntervals * interval(1) - tolerance())
    return std::nullopt;
  held_.add(pairs_);
  return shown_;
}

std::optional<Input::Frame> Pairing::partner_of(const Input::Frame& reference) {
  last_time_ = time_of(0, reference);
  if (mode_ == Mode::kUndecided) {
    ahead_ = inputs_[1]->next_kept();
    if (ahead_ && std::abs(time_of(1, *ahead_) - last_time_) > tolerance())
      mode_ = mode_for_disagreeing_times();
  }
  return mode_ == Mode::kByTime ? shown_at(last_time_) : shown_ = std::exchange(ahead_, std::nullopt);
}

std::optional<Pairing::Frames> Pairing::next(std::array<std::optional<PlaneTargets>, 2> targets) {
  if (pairs_ == selection_.count) return std::nullopt;
  if (pairs_ == 0) skip_first_frames();
  std::optional<Input::Frame> reference = read(0, targets[0]);
  std::optional<Input::Frame> distorted;
  if (mode_ == Mode::kByPosition) {
    distorted = read(1, targets[1]);
  } else if (reference) {
    distorted = partner_of(*reference);
  } else {
    const double end = last_time_ + kLastIntervals * interval(0) - tolerance();
    do {
      distorted = ahead_ ? std::exchange(ahead_, std::nullopt) : inputs_[1]->next({});
    } while (mode_ == Mode::kByTime && distorted && time_of(1, *distorted) < end);
  }
  if (!(reference && distorted) && selection_.loop && pairs_ > 0) {
    for (const auto& input : inputs_) input->rewind();
    skip_first_frames();
    reference = read(0, targets[0]);
    distorted = read(1, targets[1]);
  }
  if (reference && distorted) {
    ++pairs_;
    return Frames{*reference, *distorted};
  }
  const size_t shorter = reference ? 1 : 0;
  if (pairs_ == 0) {
    throw Error(
        fmt::format("{}: no frames to score: {}", inputs_[shorter]->name(),
                    selection_.skip[shorter] > 0 ? "all of them are skipped" : "there is only a header"));
  }
  if (reference || distorted) longer_ = 1 - shorter;
  return std::nullopt;
}

std::string Pairing::ended_before(size_t shorter, int64_t frames) const {
  return fmt::format(R"("{}" ended before "{}", after {}; {})", inputs_[shorter]->name(),
                     inputs_[1 - shorter]->name(), base::counted(frames, "frame"), kLengthAdvice);
}

std::optional<std::string> Pairing::known_misfit(int64_t apart) const {
  if (selection_.shortest || selection_.loop || inputs_[0]->header().is_decoded ||
      inputs_[1]->header().is_decoded)
    return std::nullopt;
  const std::array extents = {inputs_[0]->extent(), inputs_[1]->extent()};
  if (!extents[0] || !extents[1]) return std::nullopt;
  const std::array lengths = {extents[0]->frames - selection_.skip[0],
                              extents[1]->frames - selection_.skip[1]};
  const auto [least, most] = std::ranges::minmax(lengths);
  if (least <= 0 || selection_.count.value_or(INT64_MAX) <= least ||
      most - least <= std::max(apart, excused()))
    return std::nullopt;
  return ended_before(lengths[0] < lengths[1] ? 0 : 1, least);
}

std::optional<std::string> Pairing::finish(Remarks& remarks) {
  if (mode_ != Mode::kByTime && !rates_agree()) {
    remarks.warnings.push_back(fmt::format("frame rates differ: {:g}, {:g} {}; frames are paired by position",
                                           1 / interval(0), 1 / interval(1), names_of(inputs_)));
  }
  if (held_.count > 0) {
    remarks.warnings.push_back(
        fmt::format("by its timestamps, {} lacks {}; each is scored against the frame that stays on screen",
                    inputs_[1]->name(), held_.words()));
  }
  if (passed_.count > 0) {
    remarks.warnings.push_back(
        fmt::format("by its timestamps, {} has {} that the reference lacks; none of them is scored",
                    inputs_[1]->name(), passed_.words()));
  }
  if (!longer_) return std::nullopt;
  int64_t left = 1;
  while (!selection_.shortest && left <= excused() && inputs_[*longer_]->next({})) ++left;
  if (!selection_.shortest && left > excused()) return ended_before(1 - *longer_, pairs_);
  remarks.warnings.push_back(fmt::format(R"("{}" ended before "{}". Scored {}.)",
                                         inputs_[1 - *longer_]->name(), inputs_[*longer_]->name(),
                                         base::counted(pairs_, "frame")));
  return std::nullopt;
}

}  // namespace twinproof::video

#pragma once

#include <array>
#include <optional>
#include <string>

#include "video/byte_source.h"
#include "video/y4m.h"

namespace twinproof::video {

/// Where each plane of a frame goes, with packed rows; null for a plane that is not wanted.
using PlaneTargets = std::array<std::byte*, kPlanes>;

/// One clip, Y4M or raw. Frames are found one after the other by `next`, and then loaded by `load` on any
/// thread, so that a regular file is read in parallel.
class Input {
 public:
  struct Frame {
    int64_t number = 0;     // in the file
    uint64_t position = 0;  // of its first plane
  };

  /// `raw` is the format given by flags: needed for a raw clip, and checked against a Y4M header.
  Input(ByteSource source, const std::optional<Format>& raw);

  const std::string& name() const { return source_.name(); }
  const StreamHeader& header() const { return header_; }
  const Format& format() const { return header_.format; }
  bool is_regular_file() const { return source_.size().has_value(); }

  /// The frames in a regular file; an upper bound, since a Y4M frame's line may carry parameters.
  std::optional<int64_t> most_frames() const;

  /// Throws if a raw file ends inside a frame among its first `frames` (all, if there is no number).
  void check_length(std::optional<int64_t> frames) const;

  /// The next frame, or none at a clean end. A pipe is read into `targets` here. Throws on damage.
  std::optional<Frame> next(const PlaneTargets& targets);

  /// Completes `targets`, and throws if a sample is above the depth.
  void load(const Frame& frame, const PlaneTargets& targets) const;

  /// Makes `frame` of a regular file the next one again.
  void rewind_to(int64_t number);

 private:
  void read_header(const std::optional<Format>& raw);
  void check_raw_depth();
  bool pass_frame_line();
  /// Passes a line and returns it without its newline.
  std::string take_line(const char* what);
  uint64_t stored_bytes(int plane) const;
  uint64_t stored_frame_bytes() const;
  void check_samples(const Frame& frame, int plane, std::span<const std::byte> bytes) const;
  [[noreturn]] void fail(const std::string& problem) const;

  ByteSource source_;
  StreamHeader header_;
  bool is_y4m_ = false;
  uint64_t first_frame_position_ = 0;
  int64_t next_number_ = 0;
};

}  // namespace twinproof::video

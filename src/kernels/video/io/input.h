#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>

#include "kernels/video/io/byte_source.h"
#include "kernels/video/io/device_decoding.h"
#include "kernels/video/io/y4m.h"

namespace twinproof::video {

/// Each plane of a frame goes to its target, with packed rows. A plane that is not wanted has a null target.
using PlaneTargets = std::array<std::byte*, kPlanes>;

/// An Input is one clip. `next` finds its frames in order, and `load` then loads them on any thread, so that
/// a regular file of Y4M or raw YUV is read in parallel.
class Input {
 public:
  struct Frame {
    int64_t number = 0;     // It counts from the start of the file.
    uint64_t position = 0;  // The first plane starts at this byte.
    /// Or the planes lie here, for as long as `owner` does.
    Picture picture = {};
    std::shared_ptr<const void> owner = {};
    /// The seconds at which it is shown, if the stream has timestamps. They always rise.
    std::optional<double> time = {};
    /// If this is set, `picture` is in device memory and is not to be loaded, and this is its sketch.
    const Sketch* on_device = nullptr;
  };

  /// Tells Y4M, compressed video and raw YUV apart by their first bytes. `raw` is the format given by flags:
  /// needed for a raw clip, and checked against any other.
  static std::unique_ptr<Input> open(ByteSource source, const std::optional<Format>& raw);

  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;
  virtual ~Input() = default;

  const std::string& name() const { return name_; }
  const StreamHeader& header() const { return header_; }
  const Format& format() const { return header_.format; }

  /// This comes once, before the first frame. A clip that takes the offer gives frames in device memory.
  virtual void decode_on(const std::optional<DeviceDecoding>& /*offer*/) {}
  /// Says what became of an offer, such as "decoded on the GPU". It is empty without one.
  virtual std::string decoding_path() const { return ""; }

  /// Returns an upper bound, if one is certain.
  virtual std::optional<int64_t> most_frames() const { return std::nullopt; }

  /// Returns nothing for a pipe, or if it is not certain. For compressed video, this reads the whole file.
  virtual std::optional<Extent> extent() const = 0;

  /// Throws if a raw file ends inside a frame among its first `frames` (all, if there is no number).
  virtual void check_length(std::optional<int64_t> /*frames*/) const {}

  /// Returns the next frame, or none at a clean end. What cannot be read later goes into `targets` here.
  /// Throws on damage.
  virtual std::optional<Frame> next(const PlaneTargets& targets) = 0;

  /// Does the same for a frame that can be loaded later, anywhere, and more than once.
  virtual std::optional<Frame> next_kept() { return next({}); }

  /// Completes `targets`, and throws if a sample is above the depth.
  virtual void load(const Frame& frame, const PlaneTargets& targets) const = 0;

  virtual bool can_rewind() const { return false; }
  /// Makes the first frame the next one again.
  virtual void rewind() { fail("it cannot be read again"); }

 protected:
  explicit Input(std::string name) : name_(std::move(name)) {}

  /// Throws unless the header's format can be scored, and is that of the flags if there are any.
  void check_format(const std::optional<Format>& raw) const;
  [[noreturn]] void fail(const std::string& problem) const;

  std::string name_;
  StreamHeader header_;
};

// Input::open chooses between these two kinds.
std::unique_ptr<Input> open_planar_input(ByteSource source, const std::optional<Format>& raw);
std::unique_ptr<Input> open_decoded_input(ByteSource source, const char* kind,
                                          const std::optional<Format>& raw);

}  // namespace twinproof::video

// The program asks these things of its optional FFmpeg module, which modules/ffmpeg/ implements.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "kernels/video/io/input.h"

namespace twinproof::video {

/// Messages offer this command for whatever we do not decode.
constexpr std::string_view kDecodeCommand = "ffmpeg -i INPUT -strict -1 -f yuv4mpegpipe OUTPUT.y4m";

/// These bytes are all that a decoder can reach: it opens no file or address by itself.
struct EncodedBytes {
  /// It gives fewer bytes than asked for only at the end.
  std::function<size_t(std::byte*, size_t)> read;
  /// A pipe has none of these. The last gives the same bytes to another reader, on any thread.
  std::function<void(uint64_t)> seek;
  std::optional<uint64_t> size;
  std::function<EncodedBytes()> again;
};

/// A Decoder gives each frame of a file's first video stream once, in the order of display.
class Decoder {
 public:
  virtual ~Decoder() = default;

  virtual const StreamHeader& header() const = 0;
  /// These two are as in Input.
  virtual void decode_on(const DeviceDecoding& offer) = 0;
  virtual std::string path() const = 0;
  /// Returns the next frame's picture and timestamp, or none at a clean end. Throws on damage, which is never
  /// concealed, and on a change of format.
  virtual std::optional<Input::Frame> next() = 0;
};

/// A FrameScaler gives the same samples on every processor. It serves one thread at a time.
class FrameScaler {
 public:
  /// Its vector loads may touch this many bytes after a source plane.
  static constexpr size_t kOverread = 128;

  virtual ~FrameScaler() = default;

  /// `from` has all three planes.
  virtual void scale(const PlaneTargets& from, const PlaneTargets& to) = 0;
};

/// The module's `twinproof_ffmpeg` function returns this table.
struct FfmpegTable {
  const char* version;  // It stays first, so that any program can refuse any module
  /// Says whether a file that starts like this is one for `open_decoder`.
  bool (*recognises)(std::string_view start);
  /// Decodes the first frame, to learn the format.
  std::unique_ptr<Decoder> (*open_decoder)(EncodedBytes bytes);
  Extent (*extent_of)(EncodedBytes bytes);
  /// `filter` is libswscale's name for it.
  std::unique_ptr<FrameScaler> (*make_scaler)(const Format& from, const Format& to,
                                              const std::string& filter);
};

/// Throws with what is missing.
const FfmpegTable& load_ffmpeg();

}  // namespace twinproof::video

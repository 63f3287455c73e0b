// What the program asks of its optional FFmpeg module, which modules/ffmpeg/ implements.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "video/input.h"

namespace twinproof::video {

/// For messages: the way round whatever we do not decode.
constexpr std::string_view kDecodeCommand = "ffmpeg -i INPUT -strict -1 -f yuv4mpegpipe OUTPUT.y4m";

/// All that a decoder can reach: it opens no file or address by itself.
struct EncodedBytes {
  /// Fewer than asked for only at the end.
  std::function<size_t(std::byte*, size_t)> read;
  /// A pipe has neither of these.
  std::function<void(uint64_t)> seek;
  std::optional<uint64_t> size;
};

/// The frames of a file's first video stream, in the order of display, each exactly once.
class Decoder {
 public:
  virtual ~Decoder() = default;

  virtual const StreamHeader& header() const = 0;
  /// Copies the next frame's stored planes, or returns false at a clean end. Throws on damage, which is never
  /// concealed, and on a change of format.
  virtual bool next(const PlaneTargets& targets) = 0;
};

/// Gives the same samples on every processor. It serves one thread at a time.
class FrameScaler {
 public:
  /// Bytes after a source plane that its vector loads may touch.
  static constexpr size_t kOverread = 128;

  virtual ~FrameScaler() = default;

  /// `from` has all three planes.
  virtual void scale(const PlaneTargets& from, const PlaneTargets& to) = 0;
};

/// What the module's `twinproof_ffmpeg` function returns.
struct FfmpegTable {
  const char* version;  // stays first, so that any program can refuse any module
  /// Whether a file that starts like this is one for `open_decoder`.
  bool (*recognises)(std::string_view start);
  /// Decodes the first frame, to learn the format.
  std::unique_ptr<Decoder> (*open_decoder)(EncodedBytes bytes);
  /// `filter` is libswscale's name for it.
  std::unique_ptr<FrameScaler> (*make_scaler)(const Format& from, Size to, const std::string& filter);
};

/// Throws with what is missing.
const FfmpegTable& load_ffmpeg();

}  // namespace twinproof::video

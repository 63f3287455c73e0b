#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "kernels/video/core/aligned_buffer.h"
#include "kernels/video/io/ffmpeg.h"

namespace twinproof::video {

/// A Rescaler brings frames to another size, several at a time.
class Rescaler {
 public:
  /// A Bench has room for one frame at its own size, and a scaler for it.
  struct Bench {
    AlignedBuffer<std::byte> memory;
    PlaneTargets source;
    std::unique_ptr<FrameScaler> scaler;
  };

  /// Throws, listing the filters, unless this is one.
  static void check_filter(const std::string& filter);

  /// Throws if the FFmpeg module is absent.
  Rescaler(const Format& from, Size to, std::string filter);

  /// The bench comes back when its last owner lets go, which must be before the Rescaler ends.
  std::shared_ptr<Bench> borrow();

 private:
  std::unique_ptr<Bench> make_bench() const;

  Format from_;
  Size to_;
  std::string filter_;
  const FfmpegTable* ffmpeg_ = nullptr;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Bench>> idle_;
};

}  // namespace twinproof::video

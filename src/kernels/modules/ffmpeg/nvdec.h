// NVIDIA's video decoder, through the driver's library, which is loaded when it is first wanted.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "kernels/modules/ffmpeg/libav.h"

namespace twinproof::ffmpeg {

/// One session. It serves one thread at a time, and the device must outlive it.
class Nvdec {
 public:
  /// Its planes are in device memory, and the work that fills them is queued on the session's stream.
  using Take = std::function<void(const video::Plane& luma, const video::Plane& chroma)>;

  /// With so many pictures queued behind the one that is waited for, the engine is never idle.
  static constexpr size_t kAhead = 2;

  /// Counts the engines that can decode such a stream. Throws with the reason if there is none.
  static int engines(gpu::Device& device, AVCodecID codec, const video::Format& format);

  Nvdec(gpu::Device& device, gpu::Stream& stream, const AVCodecParameters& parameters,
        const video::Format& format);
  Nvdec(const Nvdec&) = delete;
  Nvdec& operator=(const Nvdec&) = delete;
  ~Nvdec();

  /// The next packet is a key frame that does not follow the last. Pictures not yet lent are dropped.
  void restart();
  /// Queues a packet with start codes, and throws unless it is one whole picture of the format. It lends
  /// earlier pictures if their memory is needed.
  void submit(const AVPacket& packet, Take take);
  /// Waits for the oldest picture, and lends it to its `take`. Throws if the engine found a fault in it.
  void lend_next();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace twinproof::ffmpeg

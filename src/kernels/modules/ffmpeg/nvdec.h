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

  /// Counts the engines that can decode such a stream. Throws with the reason if there is none.
  static int engines(gpu::Device& device, AVCodecID codec, const video::Format& format);

  Nvdec(gpu::Device& device, gpu::Stream& stream, const AVCodecParameters& parameters,
        const video::Format& format);
  Nvdec(const Nvdec&) = delete;
  Nvdec& operator=(const Nvdec&) = delete;
  ~Nvdec();

  /// The next packet is a key frame that does not follow the last.
  void restart();
  /// Decodes a packet with start codes, and lends its picture to `take`. Throws unless it was one whole
  /// picture of the format, and the engine found no fault in it.
  void decode(const AVPacket& packet, const Take& take);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace twinproof::ffmpeg

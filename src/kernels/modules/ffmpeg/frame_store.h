// Device memory for decoded frames.
#pragma once

#include "kernels/modules/ffmpeg/libav.h"
#include "kernels/video/core/pool.h"

namespace twinproof::ffmpeg {

/// It takes memory as frames need it, and uses it again. Any thread may call it, and frames may outlive it.
class FrameStore {
 public:
  FrameStore(video::DeviceDecoding offer, const video::Format& format);

  size_t frame_bytes() const { return frame_bytes_; }

  /// A Writer serves one thread. Its frames are complete when it returns them.
  class Writer {
   public:
    explicit Writer(const FrameStore& store);

    gpu::Stream& stream() { return *stream_; }
    /// The planes are as in video::Unpacking.
    video::Input::Frame keep(const video::Plane& luma, const video::Plane& chroma);
    video::Input::Frame upload(const AVFrame& frame);

   private:
    struct Slot;
    video::Input::Frame finish(const std::shared_ptr<Slot>& slot, const video::Plane& luma,
                               const video::Plane& chroma);
    friend class FrameStore;

    const FrameStore& store_;
    gpu::Memory sketch_;
    gpu::Memory pinned_;
    std::unique_ptr<gpu::Event> done_;
    std::unique_ptr<gpu::Stream> stream_;
  };

 private:
  std::unique_ptr<Writer::Slot> make_slot();

  video::DeviceDecoding offer_;
  video::Format format_;
  size_t frame_bytes_ = 0;
  std::mutex mutex_;
  gpu::Memory slab_;
  size_t slab_used_ = 0;
  video::Pool<Writer::Slot> slots_;
};

struct FrameStore::Writer::Slot {
  std::shared_ptr<gpu::Device> device;
  gpu::Memory slab;
  video::Picture picture;
  video::Sketch sketch;
};

}  // namespace twinproof::ffmpeg

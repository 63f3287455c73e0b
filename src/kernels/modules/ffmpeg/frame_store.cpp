#include "kernels/modules/ffmpeg/frame_store.h"

namespace twinproof::ffmpeg {
namespace {

/// An allocation, and freeing it, cost about the same whatever its size.
constexpr size_t kFramesInSlab = 16;

size_t pitch_of(const video::Format& format, int plane) {
  return numeric::round_up<size_t>(format.row_bytes(plane), gpu::kAlignment);
}

}  // namespace

FrameStore::FrameStore(video::DeviceDecoding offer, const video::Format& format)
    : offer_(std::move(offer)), format_(format), slots_([this] { return make_slot(); }) {
  for (int plane = 0; plane < video::kPlanes; ++plane) {
    if (offer_.planes[plane]) frame_bytes_ += pitch_of(format, plane) * format.plane_size(plane).height;
  }
  frame_bytes_ = std::max<size_t>(frame_bytes_, gpu::kAlignment);
}

std::unique_ptr<FrameStore::Writer::Slot> FrameStore::make_slot() {
  const std::scoped_lock lock(mutex_);
  if (slab_used_ % kFramesInSlab == 0) slab_ = offer_.device->allocate(kFramesInSlab * frame_bytes_);
  auto slot = std::make_unique<Writer::Slot>(Writer::Slot{offer_.device, slab_});
  const auto* next = static_cast<std::byte*>(slab_.get()) + slab_used_++ % kFramesInSlab * frame_bytes_;
  for (int plane = 0; plane < video::kPlanes; ++plane) {
    if (!offer_.planes[plane]) continue;
    slot->picture[plane] = {next, static_cast<ptrdiff_t>(pitch_of(format_, plane)),
                            format_.plane_size(plane)};
    next += pitch_of(format_, plane) * format_.plane_size(plane).height;
  }
  return slot;
}

FrameStore::Writer::Writer(const FrameStore& store)
    : store_(store),
      sketch_(store.offer_.device->allocate_pinned(sizeof(video::Sketch))),
      done_(store.offer_.device->make_event()),
      stream_(store.offer_.device->make_stream()) {}

video::Input::Frame FrameStore::Writer::keep(const video::Plane& luma, const video::Plane& chroma) {
  return finish(store_.slots_.borrow(), luma, chroma);
}

video::Input::Frame FrameStore::Writer::upload(const AVFrame& frame) {
  if (!pinned_) pinned_ = store_.offer_.device->allocate_pinned(store_.frame_bytes_);
  const std::shared_ptr<Slot> slot = store_.slots_.borrow();
  auto* packed = static_cast<uint8_t*>(pinned_.get());
  for (int plane = 0; plane < video::kPlanes; ++plane) {
    const video::Plane& to = slot->picture[plane];
    if (to.data == nullptr) continue;
    const auto row_bytes = static_cast<int>(store_.format_.row_bytes(plane));
    av_image_copy_plane(packed, row_bytes, frame.data[plane], frame.linesize[plane], row_bytes,
                        to.size.height);
    stream_->upload(const_cast<void*>(to.data), to.pitch, packed, row_bytes, to.size.height);
    packed += store_.format_.plane_bytes(plane);
  }
  return finish(slot, {}, {});
}

video::Input::Frame FrameStore::Writer::finish(const std::shared_ptr<Slot>& slot, const video::Plane& luma,
                                               const video::Plane& chroma) {
  auto* sketch = static_cast<video::Sketch*>(sketch_.get());
  store_.offer_.unpack(*stream_, {store_.format_, luma, chroma, slot->picture, sketch});
  stream_->record(*done_);
  done_->wait();
  slot->sketch = *sketch;
  return {.picture = slot->picture, .owner = slot, .on_device = &slot->sketch};
}

}  // namespace twinproof::ffmpeg

#pragma once

#include <bitset>
#include <memory>

#include "kernels/video/io/unpacking.h"

namespace twinproof::video {

/// An offer to a compressed clip: it may be decoded on this NVIDIA card, and leave its frames there.
struct DeviceDecoding {
  std::shared_ptr<gpu::Device> device;
  decltype(video::unpack)* unpack = nullptr;
  std::bitset<kPlanes> planes;
  /// So many clips share the card's engines, its memory and these threads, of which there may be none.
  int clips = 1;
  int threads = 1;
  /// No more will be read.
  int64_t most_frames = INT64_MAX;
  /// Even a clip that is too small or too short to gain is to take the offer.
  bool insists = false;
};

}  // namespace twinproof::video

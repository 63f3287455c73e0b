// Eleven launches for a picture: the mask, five mode filters, the contrasts, and four to pool them; each
// header gives its tiles. They move 25 to 40 bytes for each pixel of the first scale, mostly within the L2
// cache. Where most pixels are flat the bound is shared memory, of which a centre reads 9 words for every 4
// columns of its window.
#include "kernels/video/metrics/cambi/kernel_filters.h"
#include "kernels/video/metrics/cambi/kernel_pool.h"
#include "kernels/video/metrics/cambi/tables.h"

namespace twinproof::video::cambi {
namespace {

template <class T>
gpu::Memory upload(gpu::Device& device, const std::vector<T>& table) {
  return device.copy_of(table.data(), table.size() * sizeof(T));
}

template <class T>
T* as(const gpu::Memory& memory) {
  return static_cast<T*>(memory.get());
}

class Kernels final : public DeviceKernel {
 public:
  Kernels(const Settings& settings, gpu::Device& device)
      : settings_(settings),
        reciprocals_(upload(device, reciprocals(settings))),
        searches_(device.allocate(kScales * sizeof(Search))) {
    for (int side = 0; side < settings.side_count; ++side) {
      columns_[side] = upload(device, picks(settings.format.size.width, settings.sides[side].size.width));
      rows_[side] = upload(device, picks(settings.format.size.height, settings.sides[side].size.height));
    }
    for (int scale = 0; scale < kScales; ++scale) {
      const size_t pixels = std::max(settings.scale_size(0, scale).area(),
                                     settings.scale_size(settings.side_count - 1, scale).area());
      pixels_[scale] = device.allocate(pixels * sizeof(uint16_t));
      contrasts_[scale] = device.allocate(pixels * sizeof(float));
    }
  }

  void enqueue(gpu::Stream& stream, const Frames& frames, Sum* sums) override {
    for (int side = 0; side < settings_.side_count; ++side) {
      filter(stream, luma(frames, side), side);
      find_contrasts(stream, side, sums);
      pool(stream, side, sums);
    }
  }

 private:
  Level level(int side, int scale) const {
    return {settings_.scale_size(side, scale), as<uint16_t>(pixels_[scale]), as<float>(contrasts_[scale]),
            static_cast<uint32_t>(settings_.pooled(side, scale))};
  }

  void filter(gpu::Stream& stream, const Plane& plane, int side) const {
    // The first scale's input borrows the memory of its contrasts.
    Level from{settings_.scale_size(side, 0), as<uint16_t>(contrasts_[0])};
    with_sample_type(settings_.format.depth, [&]<class Sample>(Sample) {
      const MaskPass<Sample> pass{{whole(settings_.sides[side].size)},
                                  plane,
                                  settings_.format.depth,
                                  as<int32_t>(columns_[side]),
                                  as<int32_t>(rows_[side]),
                                  settings_.undo_dither,
                                  settings_.half ? 1 : 0,
                                  static_cast<uint32_t>(settings_.sides[side].mask_threshold),
                                  from.pixels};
      gpu::launch(stream, pass.tiling.count(), pass);
    });
    for (int scale = 0; scale < kScales; ++scale) {
      const Level to = level(side, scale);
      const ModePass pass{{whole(to.size)}, from.pixels, from.size.width, scale == 0 ? 1 : 2, to.pixels};
      gpu::launch(stream, pass.tiling.count(), pass);
      from = to;
    }
  }

  void find_contrasts(gpu::Stream& stream, int side, Sum* sums) const {
    ContrastPass pass{.radius = settings_.sides[side].radius,
                      .steps = settings_.steps,
                      .reciprocals = as<float>(reciprocals_)};
    for (int s = 0; s < kScales; ++s) {
      pass.levels[s] = level(side, s);
      pass.heat_maps[s] = reinterpret_cast<float*>(settings_.heat_map(sums, side, s));
      pass.shares.first[s + 1] =
          pass.shares.first[s] + ContrastPass::groups(pass.levels[s].size, pass.radius);
    }
    gpu::launch(stream, pass.shares.groups(), pass);
  }

  void pool(gpu::Stream& stream, int side, Sum* sums) const {
    PoolPass pass{.searches = as<Search>(searches_), .sums = sums + first_sum(side, 0)};
    for (int s = 0; s < kScales; ++s) {
      pass.levels[s] = level(side, s);
      pass.shares.first[s + 1] = pass.shares.first[s] + PoolPass::groups(pass.levels[s].size);
    }
    stream.zero(pass.searches, kScales * sizeof(Search));
    for (pass.known = 0; pass.known <= kDigits; ++pass.known) gpu::launch(stream, pass.shares.groups(), pass);
  }

  Settings settings_;
  gpu::Memory reciprocals_;
  gpu::Memory searches_;
  std::array<gpu::Memory, 2> columns_;
  std::array<gpu::Memory, 2> rows_;
  std::array<gpu::Memory, kScales> pixels_;
  std::array<gpu::Memory, kScales> contrasts_;
};

}  // namespace

DeviceKernelFactory device_kernel() { return DeviceKernelFactory::of<Kernels, Settings>(); }

}  // namespace twinproof::video::cambi

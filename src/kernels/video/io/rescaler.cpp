#include "kernels/video/io/rescaler.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "twinproof/error.h"

namespace twinproof::video {

void Rescaler::check_filter(const std::string& filter) {
  const std::vector<std::string> filters = {"bicubic", "bilinear", "lanczos", "spline", "area", "neighbor"};
  if (std::ranges::count(filters, filter) == 0)
    throw Error(fmt::format("unknown scaling filter '{}'; {}", filter, base::suggest(filter, filters)));
}

Rescaler::Rescaler(const Format& from, Size to, std::string filter)
    : from_(from), to_(to), filter_(std::move(filter)) {
  try {
    ffmpeg_ = &load_ffmpeg();
  } catch (const Error& error) {
    throw Error(fmt::format("the distorted clip cannot be scaled: {}", error.what()));
  }
  idle_.push_back(make_bench());
}

std::unique_ptr<Rescaler::Bench> Rescaler::make_bench() const {
  AlignedBuffer<std::byte> memory(from_.frame_bytes() + FrameScaler::kOverread);
  std::byte* const chroma = memory.data() + from_.plane_bytes(0);
  const PlaneTargets source = {memory.data(), chroma, chroma + from_.plane_bytes(1)};
  return std::make_unique<Bench>(Bench{std::move(memory), source, ffmpeg_->make_scaler(from_, to_, filter_)});
}

std::shared_ptr<Rescaler::Bench> Rescaler::borrow() {
  std::unique_ptr<Bench> bench;
  if (const std::scoped_lock lock(mutex_); !idle_.empty()) {
    bench = std::move(idle_.back());
    idle_.pop_back();
  }
  if (!bench) bench = make_bench();
  return {bench.release(), [this](Bench* returned) {
            const std::scoped_lock lock(mutex_);
            idle_.emplace_back(returned);
          }};
}

}  // namespace twinproof::video

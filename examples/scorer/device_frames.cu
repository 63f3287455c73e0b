// This program pushes the same frames from cudaMalloc memory and from host memory, and exits 1 unless all
// scores are identical. From the root of a built checkout:
//
//   nvcc -std=c++20 -Iinclude examples/scorer/device_frames.cu -Lbuild/lib -ltwinproof -o build/device_frames
//   LD_LIBRARY_PATH=build/lib build/device_frames [MODEL]
#include <cuda_runtime.h>
#include <twinproof/scorer.h>

#include <cstdio>
#include <cstring>

namespace {

constexpr int kWidth = 1283;
constexpr int kHeight = 721;
constexpr int kFrames = 30;
constexpr cudaStream_t kStream = nullptr;  // This is the default stream.

void check(cudaError_t status) {
  if (status != cudaSuccess) throw twinproof::Error(cudaGetErrorString(status));
}

/// A Picture is 4:2:0, and lies both on the host and on the device. Its three planes share a pitch.
class Picture {
 public:
  Picture(int depth, int pitch) : depth_(depth), pitch_(pitch), host_(size_t{3} * kHeight * pitch) {
    check(cudaMalloc(&device_, host_.size()));
  }
  Picture(const Picture&) = delete;
  Picture& operator=(const Picture&) = delete;
  ~Picture() { cudaFree(device_); }

  /// Draws a moving pattern, quantised to multiples of `step`.
  void draw(int frame, int step) {
    const int bytes = depth_ > 8 ? 2 : 1;
    for (int y = 0; y < 3 * kHeight; ++y) {
      for (int x = 0; x < kWidth; ++x) {
        const uint16_t sample = ((x + frame * frame) ^ y) % (1 << depth_) / step * step;
        std::memcpy(&host_[y * pitch_ + x * bytes], &sample, bytes);
      }
    }
    check(cudaMemcpyAsync(device_, host_.data(), host_.size(), cudaMemcpyHostToDevice, kStream));
  }

  twinproof::FrameView view(twinproof::MemoryKind memory) const {
    const uint8_t* first = memory == twinproof::MemoryKind::kDevice ? device_ : host_.data();
    return {
        {first, first + kHeight * pitch_, first + 2 * kHeight * pitch_}, {pitch_, pitch_, pitch_}, memory};
  }

 private:
  int depth_;
  int pitch_;
  std::vector<uint8_t> host_;
  uint8_t* device_ = nullptr;
};

bool identical(const twinproof::ClipScores& a, const twinproof::ClipScores& b) {
  bool same = a.metrics.size() == b.metrics.size();
  for (const auto& [key, series] : a.metrics) {
    const std::vector<double>& other = b.metrics.at(key).frames;
    if (other.size() == kFrames &&
        std::memcmp(series.frames.data(), other.data(), kFrames * sizeof(double)) == 0)
      continue;
    std::printf("%s differs\n", key.c_str());
    same = false;
  }
  return same;
}

bool agree(int depth, twinproof::Scorer::Options options) {
  using twinproof::MemoryKind;
  const twinproof::VideoFormat format{kWidth, kHeight, depth};
  options.device = {"cuda", 0, kStream};  // The scorer reads device frames after the work on this stream.
  twinproof::Scorer from_device(format, options);
  twinproof::Scorer from_host(format, options);
  options.device = {};
  options.backend = "cpu";
  twinproof::Scorer on_cpu(format, options);

  Picture reference(depth, 3072);
  Picture distorted(depth, 2 * kWidth + 1);  // Rows need no alignment.
  for (int frame = 0; frame < kFrames; ++frame) {
    reference.draw(frame, 1);
    distorted.draw(frame, 6);
    from_host.push(reference.view(MemoryKind::kHost), distorted.view(MemoryKind::kHost));
    on_cpu.push(reference.view(MemoryKind::kHost), distorted.view(MemoryKind::kHost));
    from_device.push(reference.view(MemoryKind::kDevice), distorted.view(MemoryKind::kDevice));
  }

  const twinproof::ClipScores expected = on_cpu.finish();
  const bool same = identical(expected, from_host.finish()) && identical(expected, from_device.finish());
  std::printf("%d bits, %d frames, %zu keys, psnr_y %f: device memory, host memory and the CPU %s\n", depth,
              kFrames, expected.metrics.size(), expected.metrics.at("psnr_y").mean,
              same ? "are identical" : "DIFFER");
  return same;
}

}  // namespace

int main(int argc, char** argv) try {
  twinproof::Scorer::Options options{.models = {}, .features = {"psnr", "adm", "vif", "motion"}};
  if (argc > 1) options.models = {argv[1]};
  return agree(8, options) && agree(10, options) ? 0 : 1;
} catch (const twinproof::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}

// The whole program, except that each SIMD twin reads the reference's last pixel one unit off.
#include <algorithm>
#include <cstring>

#include "cli/common/commands.h"
#include "kernels/video/metrics/table.h"

namespace twinproof::video {
namespace {

std::unique_ptr<HostKernel> misreading(std::shared_ptr<HostKernel> twin) {
  return host_kernel(std::move(twin),
                     [](const std::shared_ptr<HostKernel>& kernel, Frames frames, std::span<Sum> sums) {
                       Plane& luma = frames[0].reference[0];
                       if (luma.data == nullptr) return kernel->sum(frames, sums);
                       std::vector<uint16_t> copy(static_cast<size_t>(luma.pitch) * luma.size.height);
                       auto* bytes = static_cast<uint8_t*>(std::memcpy(copy.data(), luma.data, copy.size()));
                       bytes[copy.size() - luma.pitch / luma.size.width] ^= 1;
                       luma.data = bytes;
                       kernel->sum(frames, sums);
                     });
}

class Broken final : public Metric {
 public:
  explicit Broken(std::unique_ptr<Metric> sound) : sound_(std::move(sound)) {}

  Needs needs() const override { return sound_->needs(); }
  std::vector<std::string> sum_names() const override { return sound_->sum_names(); }
  std::unique_ptr<HostKernel> reference() const override { return sound_->reference(); }
  std::unique_ptr<HostKernel> simd() const override { return misreading(sound_->simd()); }
  std::span<const std::byte> settings_bytes() const override { return sound_->settings_bytes(); }
  void score(int64_t frame, std::span<const Sum> sums, ScoreWriter& scores) override {
    sound_->score(frame, sums, scores);
  }
  void finish(ScoreWriter& scores) override { sound_->finish(scores); }

 private:
  std::unique_ptr<Metric> sound_;
};

std::unique_ptr<Metric> configure_broken(const Options& options, const Format& format) {
  return std::make_unique<Broken>(
      std::ranges::find(all_metrics(), options.metric(), &MetricInfo::name)->configure(options, format));
}

}  // namespace
}  // namespace twinproof::video

int main(int argc, char** argv) {
  using namespace twinproof;
  std::vector<video::MetricInfo> metrics(video::all_metrics().begin(), video::all_metrics().end());
  for (video::MetricInfo& info : metrics) info.configure = video::configure_broken;
  return cli::main({argv, static_cast<size_t>(argc)}, metrics);
}

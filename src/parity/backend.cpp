#include "parity/backend.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "dnn/engines.h"
#include "gpu/processor.h"
#include "host/gpu_backends.h"
#include "host/text.h"
#include "parity/guarded_device.h"
#include "twinproof/error.h"
#include "video/engine.h"
#include "video/simd/tiles.h"

namespace twinproof::parity {
namespace {

using video::kPlanes;

struct InstructionSet {
  std::string_view backend;
  std::string_view target;  // Highway's name
  uint32_t cpumask;         // forbids the wider ones
};

constexpr InstructionSet kInstructionSets[] = {
#ifdef __aarch64__
    {"cpu-neon", "NEON", 0},
#else
    {"cpu-avx512", "AVX3", 32},
    {"cpu-avx2", "AVX2", 16},
    {"cpu-sse4", "SSE4", 8},
#endif
    {"cpu-emu128", "EMU128", UINT32_MAX}};

/// As floats: a NaN, then a large number.
constexpr std::array kPoisons = {std::byte{0xFF}, std::byte{0x5A}};

/// The pictures that the kernel sees when it sums frame `now`; `place` gives a plane's data and pitch.
template <class Place>
video::Frames frames_at(const Trial& trial, size_t now, Place place) {
  video::Frames frames;
  for (int ago = 0; ago <= trial.metric->needs().history; ++ago) {
    for (int plane = 0; plane < kPlanes; ++plane) {
      frames[ago].reference[plane] = place(now - ago, 0, plane);
      frames[ago].distorted[plane] = place(now - ago, 1, plane);
    }
  }
  return frames;
}

size_t first_summed(const Trial& trial) { return trial.frames.size() - Trial::kSummedFrames; }

Sums host_sums(const Trial& trial, video::HostKernel& kernel) {
  Sums sums(trial.sums_per_frame * Trial::kSummedFrames);
  const auto place = [&](size_t frame, int side, int plane) {
    const std::vector<std::byte>& bytes = trial.frames[frame][side][plane];
    return video::Plane{bytes.empty() ? nullptr : bytes.data(),
                        static_cast<ptrdiff_t>(trial.format.row_bytes(plane)),
                        trial.format.plane_size(plane)};
  };
  for (size_t i = 0; i < Trial::kSummedFrames; ++i) {
    kernel.sum(frames_at(trial, first_summed(trial) + i, place),
               std::span(sums).subspan(i * trial.sums_per_frame, trial.sums_per_frame));
  }
  return sums;
}

/// A trial's kernel and planes on a device. The stream goes first, since it waits for the work on the rest.
class DeviceRun {
 public:
  DeviceRun(const Trial& trial, const gpu::Module& module, gpu::Device& device)
      : trial_(trial),
        device_(device),
        sum_bytes_(trial.sums_per_frame * Trial::kSummedFrames * sizeof(video::Sum)),
        pinned_(device.allocate_pinned(sum_bytes_ + trial.frames.size() * 2 * trial.format.frame_bytes())),
        sums_(device.allocate(sum_bytes_)),
        kernel_(video::make_device_kernel(module, trial.name, *trial.metric, device)),
        stream_(device.make_stream()) {}

  Sums run() {
    upload();
    stream_->zero(sums_.get(), sum_bytes_);
    const auto place = [&](size_t frame, int side, int plane) {
      return video::Plane{planes_[(frame * 2 + side) * kPlanes + plane].get(),
                          static_cast<ptrdiff_t>(pitch(plane)), trial_.format.plane_size(plane)};
    };
    for (size_t i = 0; i < Trial::kSummedFrames; ++i) {
      kernel_->enqueue(*stream_, frames_at(trial_, first_summed(trial_) + i, place),
                       static_cast<video::Sum*>(sums_.get()) + i * trial_.sums_per_frame);
    }
    stream_->download(pinned_.get(), sums_.get(), sum_bytes_);
    const auto done = device_.make_event();
    stream_->record(*done);
    done->wait();
    const auto* first = static_cast<const video::Sum*>(pinned_.get());
    return {first, first + sum_bytes_ / sizeof(video::Sum)};
  }

 private:
  size_t pitch(int plane) const {
    return numeric::round_up<size_t>(trial_.format.row_bytes(plane), gpu::kAlignment);
  }

  void upload() {
    std::byte* staged = static_cast<std::byte*>(pinned_.get()) + sum_bytes_;
    for (size_t i = 0; i < trial_.frames.size() * 2 * kPlanes; ++i) {
      const int plane = static_cast<int>(i % kPlanes);
      const std::vector<std::byte>& bytes = trial_.frames[i / kPlanes / 2][i / kPlanes % 2][plane];
      const size_t rows = trial_.format.plane_size(plane).height;
      planes_.push_back(bytes.empty() ? nullptr : device_.allocate(pitch(plane) * rows));
      if (bytes.empty()) continue;
      std::memcpy(staged, bytes.data(), bytes.size());
      stream_->upload(planes_.back().get(), pitch(plane), staged, trial_.format.row_bytes(plane), rows);
      staged += bytes.size();
    }
  }

  const Trial& trial_;
  gpu::Device& device_;
  size_t sum_bytes_;
  gpu::Memory pinned_;  // the sums, then the planes
  gpu::Memory sums_;
  std::vector<gpu::Memory> planes_;
  std::unique_ptr<video::DeviceKernel> kernel_;
  std::unique_ptr<gpu::Stream> stream_;
};

}  // namespace

Trial::Trial(const video::MetricInfo& info, const Case& from)
    : name(info.name),
      format(from.fixture.format),
      metric(from.configure(info)),
      sums_per_frame(metric->sum_names().size() + metric->map_words()) {
  const video::Needs needs = metric->needs();
  for (int number = 0; number < needs.history + kSummedFrames; ++number) {
    FramePair& pair = frames.emplace_back(from.fixture.frame(number));
    for (int plane = 0; plane < kPlanes; ++plane) {
      if (!needs.reference[plane]) pair[0][plane] = std::vector<std::byte>();
      if (!needs.distorted[plane]) pair[1][plane] = std::vector<std::byte>();
    }
  }
}

Sums reference_sums(const Trial& trial) { return host_sums(trial, *trial.metric->reference()); }

std::vector<std::string> Backend::usual_names() {
  std::vector<std::string> names;
  for (const InstructionSet& set : kInstructionSets) names.emplace_back(set.backend);
  names.insert(names.end(), host::kGpuBackends.begin(), host::kGpuBackends.end());
  return names;
}

Backend::Backend(const std::string& name) : name_(name) {
  std::vector<std::string> names = usual_names();
  names.insert(names.begin(), "cpu");
  names.insert(names.end(), gpu::Module::kForTests.begin(), gpu::Module::kForTests.end());
  if (std::ranges::count(names, name) == 0)
    throw Error(fmt::format("unknown backend '{}'; {}", name, host::suggest(name, names)));
  if (!name.starts_with("cpu")) {
    open_module();
    return;
  }
  const auto* set = std::ranges::find(kInstructionSets, name, &InstructionSet::backend);
  if (name != "cpu") cpumask_ = set->cpumask;
  select();
  hardware_ = video::simd_target();
  std::ranges::transform(hardware_, hardware_.begin(), [](unsigned char c) { return std::toupper(c); });
  if (name != "cpu" && hardware_ != set->target) absent_ = "not on this processor";
}

void Backend::open_module() {
  try {
    module_ = gpu::Module::find(name_);
    device_ = module_->open_device();
    hardware_ = device_->name();
  } catch (const gpu::WrongArithmetic& error) {  // must not pass for an absent card
    throw Error(fmt::format("{}: {}", name_, error.what()));
  } catch (const Error& error) {
    absent_ = fmt::format("{}: {}", module_ ? "no device" : "no module", error.what());
  }
}

bool Backend::needs_the_workers() const { return device_ && gpu::is_a_processor(*module_); }

void Backend::select() const { video::forbid_instruction_sets(cpumask_); }

template <class Work>
auto Backend::on_device(int repeat, Work work) const {
  if (repeat % 2 == 1) return work(*device_);
  GuardedDevice guarded(*device_, kPoisons[repeat / 2 % kPoisons.size()]);
  auto result = work(guarded);
  if (const auto damage = guarded.damage(*guarded.make_stream())) throw Error(*damage);
  return result;
}

Sums Backend::sums(const Trial& trial, int repeat) const {
  if (!module_) return host_sums(trial, *trial.metric->simd());
  return on_device(repeat, [&](gpu::Device& device) { return DeviceRun(trial, *module_, device).run(); });
}

TensorFiles Backend::outputs(const GraphCase& one, std::byte poison, int repeat) const {
  if (!module_) return one.run(*dnn::cpu_engine(), poison);
  return on_device(
      repeat, [&](gpu::Device& device) { return one.run(*dnn::device_engine(*module_, device), poison); });
}

}  // namespace twinproof::parity

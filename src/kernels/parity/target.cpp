#include "kernels/parity/target.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/text.h"
#include "devices/gpu_backends.h"
#include "kernels/dnn/engines/engines.h"
#include "kernels/gpu/identity.h"
#include "kernels/gpu/processor.h"
#include "kernels/parity/guarded_device.h"
#include "kernels/video/engine/engine.h"
#include "kernels/video/simd/tiles.h"
#include "twinproof/error.h"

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
    {"cpu-avx512-vnni", "AVX3", 0},
    {"cpu-avx512", "AVX3", 32},
    {"cpu-avx2", "AVX2", 16},
    {"cpu-sse4", "SSE4", 8},
#endif
    {"cpu-emu128", "EMU128", UINT32_MAX}};

/// As floats: a NaN, then a large number.
constexpr std::array kPoisons = {std::byte{0xFF}, std::byte{0x5A}};

/// The pictures that the kernel sees when it sums frame `now`; `place` gives a plane's data and pitch.
template <class Place>
video::Frames frames_at(const PreparedCase& prepared, size_t now, Place place) {
  video::Frames frames;
  for (int ago = 0; ago <= prepared.metric->needs().history; ++ago) {
    for (int plane = 0; plane < kPlanes; ++plane) {
      frames[ago].reference[plane] = place(now - ago, 0, plane);
      frames[ago].distorted[plane] = place(now - ago, 1, plane);
    }
  }
  return frames;
}

size_t first_summed(const PreparedCase& prepared) {
  return prepared.frames.size() - PreparedCase::kSummedFrames;
}

Sums host_sums(const PreparedCase& prepared, video::HostKernel& kernel) {
  Sums sums(prepared.sums_per_frame * PreparedCase::kSummedFrames);
  const auto place = [&](size_t frame, int side, int plane) {
    const std::vector<std::byte>& bytes = prepared.frames[frame][side][plane];
    return video::Plane{bytes.empty() ? nullptr : bytes.data(),
                        static_cast<ptrdiff_t>(prepared.format.row_bytes(plane)),
                        prepared.format.plane_size(plane)};
  };
  for (size_t i = 0; i < PreparedCase::kSummedFrames; ++i) {
    kernel.sum(frames_at(prepared, first_summed(prepared) + i, place),
               std::span(sums).subspan(i * prepared.sums_per_frame, prepared.sums_per_frame));
  }
  return sums;
}

/// A case's kernel and planes on a device. The stream goes first, since it waits for the work on the rest.
class DeviceRun {
 public:
  DeviceRun(const PreparedCase& prepared, const gpu::Module& module, gpu::Device& device)
      : case_(prepared),
        device_(device),
        sum_bytes_(prepared.sums_per_frame * PreparedCase::kSummedFrames * sizeof(video::Sum)),
        pinned_(
            device.allocate_pinned(sum_bytes_ + prepared.frames.size() * 2 * prepared.format.frame_bytes())),
        sums_(device.allocate(sum_bytes_)),
        kernel_(video::make_device_kernel(module, prepared.name, *prepared.metric, device)),
        stream_(device.make_stream()) {}

  Sums run() {
    upload();
    stream_->zero(sums_.get(), sum_bytes_);
    const auto place = [&](size_t frame, int side, int plane) {
      return video::Plane{planes_[(frame * 2 + side) * kPlanes + plane].get(),
                          static_cast<ptrdiff_t>(pitch(plane)), case_.format.plane_size(plane)};
    };
    for (size_t i = 0; i < PreparedCase::kSummedFrames; ++i) {
      kernel_->enqueue(*stream_, frames_at(case_, first_summed(case_) + i, place),
                       static_cast<video::Sum*>(sums_.get()) + i * case_.sums_per_frame);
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
    return numeric::round_up<size_t>(case_.format.row_bytes(plane), gpu::kAlignment);
  }

  void upload() {
    std::byte* staged = static_cast<std::byte*>(pinned_.get()) + sum_bytes_;
    for (size_t i = 0; i < case_.frames.size() * 2 * kPlanes; ++i) {
      const int plane = static_cast<int>(i % kPlanes);
      const std::vector<std::byte>& bytes = case_.frames[i / kPlanes / 2][i / kPlanes % 2][plane];
      const size_t rows = case_.format.plane_size(plane).height;
      planes_.push_back(bytes.empty() ? nullptr : device_.allocate(pitch(plane) * rows));
      if (bytes.empty()) continue;
      std::memcpy(staged, bytes.data(), bytes.size());
      stream_->upload(planes_.back().get(), pitch(plane), staged, case_.format.row_bytes(plane), rows);
      staged += bytes.size();
    }
  }

  const PreparedCase& case_;
  gpu::Device& device_;
  size_t sum_bytes_;
  gpu::Memory pinned_;  // the sums, then the planes
  gpu::Memory sums_;
  std::vector<gpu::Memory> planes_;
  std::unique_ptr<video::DeviceKernel> kernel_;
  std::unique_ptr<gpu::Stream> stream_;
};

}  // namespace

PreparedCase::PreparedCase(const video::MetricInfo& info, const Case& from)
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

Sums reference_sums(const PreparedCase& prepared) {
  return host_sums(prepared, *prepared.metric->reference());
}

std::vector<std::string> Target::usual_names() {
  std::vector<std::string> names;
  for (const InstructionSet& set : kInstructionSets) names.emplace_back(set.backend);
  names.insert(names.end(), devices::kGpuBackends.begin(), devices::kGpuBackends.end());
  return names;
}

void Target::check_name(const std::string& name) {
  std::vector<std::string> names = usual_names();
  names.insert(names.begin(), "cpu");
  names.insert(names.end(), gpu::Module::kForTests.begin(), gpu::Module::kForTests.end());
  if (std::ranges::count(names, name) == 0)
    throw Error(fmt::format("unknown backend '{}'; {}", name, base::suggest(name, names)));
}

Target::Target(const std::string& name, const std::optional<devices::Device>& card) : name_(name) {
  check_name(name);
  if (!name.starts_with("cpu")) {
    open_module(card);
    return;
  }
  const auto* set = std::ranges::find(kInstructionSets, name, &InstructionSet::backend);
  if (name != "cpu") cpumask_ = set->cpumask;
  select();
  hardware_ = video::simd_target();
  std::ranges::transform(hardware_, hardware_.begin(), [](unsigned char c) { return std::toupper(c); });
  if (name != "cpu" && (hardware_ != set->target || video::uses_vnni() != name.ends_with("vnni")))
    absent_ = "not on this processor";
  if (video::uses_vnni()) hardware_ += " with VNNI";
}

void Target::open_module(const std::optional<devices::Device>& card) {
  try {
    module_ = std::make_shared<gpu::Module>(gpu::Module::find(name_));
    device_ = module_->open_device(card ? module_->index_of(gpu::identity_of(*card)) : 0);
    hardware_ = device_->name();
  } catch (const gpu::WrongArithmetic& error) {  // must not pass for an absent card
    throw Error(fmt::format("{}: {}", name_, error.what()));
  } catch (const Error& error) {
    absent_ = fmt::format("{}: {}", module_ ? "no device" : "no module", error.what());
  }
}

bool Target::needs_the_workers() const { return device_ && gpu::is_a_processor(*module_); }

void Target::select() const { video::forbid_instruction_sets(cpumask_); }

template <class Work>
auto Target::on_device(int repeat, Work work) const {
  if (repeat % 2 == 1) return work(*device_);
  GuardedDevice guarded(*device_, kPoisons[repeat / 2 % kPoisons.size()]);
  auto result = work(guarded);
  if (const auto damage = guarded.damage(*guarded.make_stream())) throw Error(*damage);
  return result;
}

Sums Target::sums(const PreparedCase& prepared, int repeat) const {
  if (!module_) return host_sums(prepared, *prepared.metric->simd());
  return on_device(repeat, [&](gpu::Device& device) { return DeviceRun(prepared, *module_, device).run(); });
}

TensorFiles Target::outputs(const GraphCase& one, std::byte poison, int repeat) const {
  if (!module_) return one.run(*dnn::cpu_engine(), poison);
  return on_device(
      repeat, [&](gpu::Device& device) { return one.run(*dnn::device_engine(*module_, device), poison); });
}

}  // namespace twinproof::parity

#include "support/sums.h"

#include <tbb/global_control.h>
#include <tbb/task_arena.h>

#include <map>

#include "kernels/gpu/processor.h"
#include "kernels/video/engine/engine.h"
#include "kernels/video/io/synthetic.h"
#include "kernels/video/metrics/table.h"
#include "kernels/video/simd/tiles.h"
#include "twinproof/error.h"

namespace twinproof::test {
namespace {

struct InstructionSet {
  uint32_t cpumask;
  std::string target;  // empty for any
};

std::optional<InstructionSet> instruction_set(const std::string& backend) {
  const std::map<std::string, InstructionSet> sets = {{"widest", {0, ""}},
                                                      {"avx512", {32, "AVX3"}},
                                                      {"avx2", {16, "AVX2"}},
                                                      {"sse4", {8, "SSE4"}},
                                                      {"emu128", {UINT32_MAX, "EMU128"}}};
  return sets.contains(backend) ? std::optional(sets.at(backend)) : std::nullopt;
}

gpu::Module module_of(const std::string& backend) {
  if (!backend.starts_with("emulated")) return gpu::Module::find(backend);
  return gpu::Module(base::program_path().parent_path() / "../lib/twinproof-test" /
                     ("twinproof-" + backend + ".so"));
}

std::unique_ptr<video::Engine> engine_of(const std::string& backend, const video::Job& job,
                                         const video::EngineLimits& limits) {
  if (backend == "reference") return video::make_host_engine(job, video::HostPath::kReference, limits);
  if (instruction_set(backend)) {
    select_instruction_set(backend);
    return video::make_host_engine(job, video::HostPath::kSimd, limits);
  }
  const gpu::Module module = module_of(backend);
  return video::make_device_engine(job, module, module.open_device(), limits);
}

}  // namespace

TestClip::TestClip(const video::Format& format, int frames, const Samples& sample) {
  for (int side = 0; side < 2; ++side) {
    std::string bytes = video::y4m_header(format);
    for (int i = 0; i < frames * video::kPlanes; ++i) {
      const int plane = i % video::kPlanes;
      if (plane == 0) bytes += "FRAME\n";
      const video::Size size = format.plane_size(plane);
      for (int at = 0; at < size.area(); ++at) {
        const int value = sample(side, i / video::kPlanes, plane, at % size.width, at / size.width);
        bytes += static_cast<char>(value);
        if (format.depth > 8) bytes += static_cast<char>(value >> 8);
      }
    }
    base::write_file(side == 0 ? reference() : distorted(), bytes);
  }
}

TestClip::TestClip(const video::Format& format, int frames, uint32_t seed) {
  video::SyntheticClip{format, seed}.write_y4m(frames, reference(), distorted());
}

void select_instruction_set(const std::string& backend) {
  video::forbid_instruction_sets(instruction_set(backend).value_or(InstructionSet{}).cpumask);
}

std::optional<std::string> why_absent(const std::string& backend) {
  if (const auto set = instruction_set(backend)) {
    select_instruction_set(backend);
    std::string target = video::simd_target();
    std::ranges::transform(target, target.begin(), [](unsigned char c) { return std::toupper(c); });
    if (!set->target.empty() && set->target != target) return "this processor has no " + backend;
  }
  try {
    if (backend != "cuda" && backend != "hip" && backend != "sycl") return std::nullopt;
    const gpu::Module module = module_of(backend);
    module.open_device();
    if (gpu::is_a_processor(module)) return "its device is the processor, which one thread must drive";
  } catch (const Error& error) {
    return error.what();
  }
  return std::nullopt;
}

std::vector<NamedSum> sums_of(const TestClip& clip, const std::vector<std::string>& features,
                              const std::string& backend, int threads, int stride) {
  video::MetricRequests requests(video::all_metrics());
  for (const std::string& feature : features) requests.add(feature);
  video::ClipPair clips({.paths = {clip.reference(), clip.distorted()}});
  const video::Job job(requests, clips.format(), stride);
  const auto engine = engine_of(backend, job, {threads, clips.most_frames()});
  const std::vector<std::string> names = job.sum_names();
  std::vector<NamedSum> result;
  const tbb::global_control more_than_the_cores(tbb::global_control::max_allowed_parallelism, threads);
  tbb::task_arena(threads).execute([&] {
    video::run_pipeline(clips, *engine, [&](int64_t frame, std::span<const video::Sum> sums) {
      for (size_t i = 0; i < sums.size(); ++i) result.push_back({frame, names[i], sums[i]});
    });
  });
  return result;
}

}  // namespace twinproof::test

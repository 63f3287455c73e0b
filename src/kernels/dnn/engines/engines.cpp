#include "kernels/dnn/engines/engines.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "devices/gpu_backends.h"
#include "kernels/gpu/identity.h"
#include "twinproof/error.h"

namespace twinproof::dnn {
namespace {

/// Division, a square root, a product that must not fuse with its sum, and a subnormal result, all in fp64.
void check_double_arithmetic(graph::Engine& engine) {
  using Mode = graph::Pointwise::Mode;
  constexpr int64_t kTrials = 256;
  constexpr std::array kModes = {Mode::kDiv, Mode::kSqrt, Mode::kAddSquare, Mode::kMul};
  constexpr graph::Uid kFirstResult = 3;

  std::array<std::array<double, kTrials>, kFirstResult> operands{};
  for (int i = 0; i < kTrials; ++i) {
    operands[0][i] = 1 + i / 257.0;
    operands[1][i] = 2 - i / 263.0;
    operands[2][i] = 0x1p-1050;
  }
  graph::Graph trial;
  graph::Inputs inputs;
  for (graph::Uid uid = 0; uid < kFirstResult + std::ssize(kModes); ++uid) {
    trial.tensors[uid] = {uid, "", {kTrials}, {1}, "double", ElementType::kFp64};
    if (uid < kFirstResult) {
      inputs[uid] = std::as_bytes(std::span(operands[uid]));
      continue;
    }
    const Mode mode = kModes[uid - kFirstResult];
    trial.nodes.push_back({"",
                           "",
                           {{"in_0", 0}, {"in_1", mode == Mode::kMul ? 2 : 1}},
                           {{"out_0", uid}},
                           graph::Pointwise{mode}});
  }
  const auto results_of = [&](graph::Engine& which) {
    std::array<std::array<double, kTrials>, kModes.size()> results{};
    graph::Outputs outputs;
    for (int i = 0; i < std::ssize(kModes); ++i)
      outputs[kFirstResult + i] = std::as_writable_bytes(std::span(results[i]));
    which.run(trial, inputs, outputs);
    return results;
  };
  if (results_of(engine) != results_of(*reference_engine()))
    throw Error(engine.hardware() + " does not round fp64 as IEEE 754 does, so it cannot be a reference");
}

/// A device engine with its own module and device.
class OpenedEngine final : public graph::Engine {
 public:
  OpenedEngine(gpu::Module module, int index)
      : module_(std::move(module)),
        device_(module_.open_device(index)),
        engine_(device_engine(module_, *device_)) {
    if (device_->has_double()) check_double_arithmetic(*engine_);
  }

  std::string hardware() const override { return engine_->hardware(); }
  DeviceRef device() const override { return engine_->device(); }
  Outcome run(const graph::Graph& graph, const graph::Inputs& inputs,
              const graph::Outputs& outputs) override {
    return engine_->run(graph, inputs, outputs);
  }

 private:
  Outcome run_in_place(const DeviceRef& where, const graph::Graph& graph, const graph::Inputs& inputs,
                       const graph::Outputs& outputs) override {
    return engine_->run_at(where, graph, inputs, outputs);
  }

  gpu::Module module_;
  std::unique_ptr<gpu::Device> device_;
  std::unique_ptr<graph::Engine> engine_;
};

}  // namespace

std::vector<std::string> engine_names() {
  std::vector<std::string> names = {"reference", "cpu"};
  names.insert(names.end(), devices::kGpuBackends.begin(), devices::kGpuBackends.end());
  return names;
}

std::unique_ptr<graph::Engine> open_engine(const std::string& name,
                                           const std::optional<devices::Device>& card) {
  if (name == "reference") return reference_engine();
  if (name == "cpu") return cpu_engine();
  const std::vector<std::string> names = engine_names();
  if (std::ranges::count(names, name) == 0 && std::ranges::count(gpu::Module::kForTests, name) == 0)
    throw Error(fmt::format("unknown engine '{}'; {}", name, base::suggest(name, names)));
  const gpu::Module module = gpu::Module::find(name);
  return std::make_unique<OpenedEngine>(module, card ? module.index_of(gpu::identity_of(*card)) : 0);
}

std::unique_ptr<graph::Engine> open_engine(const DeviceRef& where) {
  if (where.is_host()) return cpu_engine();
  return std::make_unique<OpenedEngine>(gpu::Module::find(where.backend), where.index);
}

}  // namespace twinproof::dnn

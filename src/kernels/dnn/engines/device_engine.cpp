#include <chrono>

#include "kernels/dnn/engines/engines.h"
#include "kernels/dnn/engines/kernel.h"
#include "kernels/dnn/ops/operations.h"
#include "kernels/gpu/transfer.h"

namespace twinproof::dnn {
namespace {

class DeviceEngine final : public graph::Engine {
 public:
  DeviceEngine(const gpu::Module& module, gpu::Device& device)
      : enqueue_(module.library().function<decltype(enqueue_step)>("twinproof_dnn_enqueue")),
        backend_(module.backend()),
        device_(device),
        downloader_(device) {}

  std::string hardware() const override { return device_.name(); }
  DeviceRef device() const override { return {backend_, device_.index()}; }

  Outcome run(const graph::Graph& graph, const graph::Inputs& inputs,
              const graph::Outputs& outputs) override {
    if (std::string refusal = why_not(graph, inputs, outputs); !refusal.empty()) return {std::move(refusal)};

    std::vector<gpu::Memory> images;
    const auto upload = [&](std::span<const std::byte> bytes) {
      const gpu::Memory& image = images.emplace_back(
          bytes.empty() ? device_.allocate(1) : device_.copy_of(bytes.data(), bytes.size()));
      return std::span(static_cast<std::byte*>(image.get()), bytes.size());
    };
    Files files;
    for (const graph::Tensor* input : graph.inputs()) {
      if (!input->value) files.inputs[input->uid] = upload(inputs.at(input->uid));
    }
    // The outputs too, so that their gaps, and any element that a kernel misses, keep the caller's bytes.
    for (const graph::Tensor* output : graph.outputs())
      files.outputs[output->uid] = upload(outputs.at(output->uid));

    std::optional<Program> program;
    const auto stream = device_.make_stream();  // It goes first, since it waits for the work on that memory.
    lower_graph(graph, files, program.emplace(machine_on(*stream)));
    const double seconds = execute(*program, *stream);
    for (const auto& [uid, image] : files.outputs) downloader_.copy(*stream, outputs.at(uid), image.data());
    return {"", seconds};
  }

 private:
  Outcome run_in_place(const DeviceRef& where, const graph::Graph& graph, const graph::Inputs& inputs,
                       const graph::Outputs& outputs) override {
    if (std::string refusal = why_not(graph, inputs, outputs); !refusal.empty()) return {std::move(refusal)};

    std::optional<Program> program;
    const auto stream = gpu::stream_after(device_, where.stream);
    const auto checked = [&](const graph::Tensor* tensor, const auto& given) {
      if (!gpu::reaches_all(*stream, given.at(tensor->uid)))
        throw Error(tensor->label() + " is not in the memory of " + where.describe());
      return given.at(tensor->uid);
    };
    Files files;
    for (const graph::Tensor* input : graph.inputs()) {
      if (!input->value) files.inputs[input->uid] = checked(input, inputs);
    }
    for (const graph::Tensor* output : graph.outputs()) files.outputs[output->uid] = checked(output, outputs);
    lower_graph(graph, files, program.emplace(machine_on(*stream)));
    gpu::finish(device_, *stream);  // The caller's work is no part of the time.
    return {"", execute(*program, *stream)};
  }

  std::string why_not(const graph::Graph& graph, const graph::Inputs& inputs,
                      const graph::Outputs& outputs) const {
    const std::string refusal = refusal_of(graph, inputs, outputs);
    return refusal.empty() && !device_.has_double() ? "not supported: " + device_.name() + " has no fp64"
                                                    : refusal;
  }

  Program::Machine machine_on(gpu::Stream& stream) {
    return {[this](size_t bytes) { return device_.allocate(bytes); },
            [this](std::span<const std::byte> bytes) { return device_.copy_of(bytes.data(), bytes.size()); },
            [this, &stream](std::span<std::byte> to, const std::byte* from) {
              downloader_.copy(stream, to, from);
            }};
  }

  /// Returns the seconds that the steps took.
  double execute(const Program& program, gpu::Stream& stream) {
    const auto start = std::chrono::steady_clock::now();
    for (const Step& step : program.steps()) enqueue_(stream, step);
    gpu::finish(device_, stream);
    program.check();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }

  decltype(enqueue_step)* enqueue_;
  std::string backend_;
  gpu::Device& device_;
  gpu::Downloader downloader_;
};

}  // namespace

std::unique_ptr<graph::Engine> device_engine(const gpu::Module& module, gpu::Device& device) {
  return std::make_unique<DeviceEngine>(module, device);
}

}  // namespace twinproof::dnn

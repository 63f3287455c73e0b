#include <algorithm>
#include <chrono>
#include <cstring>

#include "dnn/engines.h"
#include "dnn/kernel.h"
#include "dnn/operations.h"

namespace twinproof::dnn {
namespace {

class DeviceEngine final : public graph::Engine {
 public:
  DeviceEngine(const gpu::Module& module, gpu::Device& device)
      : enqueue_(module.library().function<decltype(enqueue_step)>("twinproof_dnn_enqueue")),
        device_(device) {}

  std::string hardware() const override { return device_.name(); }

  Outcome run(const graph::Graph& graph, const graph::Inputs& inputs,
              const graph::Outputs& outputs) override {
    if (std::string refusal = refusal_of(graph, inputs, outputs); !refusal.empty())
      return {std::move(refusal)};
    if (!device_.has_double()) return {"not supported: " + device_.name() + " has no fp64"};

    std::vector<gpu::Memory> images;
    const auto upload = [&](std::span<const std::byte> bytes) {
      return static_cast<std::byte*>(images.emplace_back(device_.copy_of(bytes.data(), bytes.size())).get());
    };
    Files files;
    for (const graph::Tensor* input : graph.inputs()) {
      if (!input->value) files.inputs[input->uid] = upload(inputs.at(input->uid));
    }
    // The outputs too, so that their gaps, and any element that a kernel misses, keep the caller's bytes.
    for (const graph::Tensor* output : graph.outputs())
      files.outputs[output->uid] = upload(outputs.at(output->uid));
    Program program([&](size_t bytes) { return device_.allocate(bytes); });
    lower_graph(graph, files, program);

    const auto stream = device_.make_stream();  // goes first, since it waits for the work on that memory
    const auto start = std::chrono::steady_clock::now();
    for (const Step& step : program.steps()) enqueue_(*stream, step);
    finish(*stream);
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    for (const auto& [uid, image] : files.outputs) download(*stream, outputs.at(uid), image);
    return {"", time.count()};
  }

 private:
  void finish(gpu::Stream& stream) {
    const auto done = device_.make_event();
    stream.record(*done);
    done->wait();
  }

  void download(gpu::Stream& stream, std::span<std::byte> to, const std::byte* from) {
    constexpr size_t kPiece = size_t{1} << 20;  // pinning costs more by the byte than copying
    if (!pinned_) pinned_ = device_.allocate_pinned(kPiece);
    for (size_t first = 0; first < to.size(); first += kPiece) {
      const size_t bytes = std::min(kPiece, to.size() - first);
      stream.download(pinned_.get(), from + first, bytes);
      finish(stream);
      std::memcpy(&to[first], pinned_.get(), bytes);
    }
  }

  decltype(enqueue_step)* enqueue_;
  gpu::Device& device_;
  gpu::Memory pinned_;
};

}  // namespace

std::unique_ptr<graph::Engine> device_engine(const gpu::Module& module, gpu::Device& device) {
  return std::make_unique<DeviceEngine>(module, device);
}

}  // namespace twinproof::dnn

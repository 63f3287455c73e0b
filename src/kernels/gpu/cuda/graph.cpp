// A graph is built node by node. Capturing a stream would be shorter, but while that lasts, another thread's
// cudaDeviceSynchronize fails, and that thread may be our caller's.
#include "kernels/gpu/cuda_hip/stream.h"

namespace twinproof::gpu::runtime {
namespace {

class Chain final : public Graph {
 public:
  Chain(Context context, cudaStream_t stream) : context_(context), stream_(stream) {
    check(cudaGraphCreate(&graph_, 0), "make a graph");
  }
  Chain(const Chain&) = delete;
  Chain& operator=(const Chain&) = delete;
  ~Chain() override {
    const Selection selection(context_);
    if (ready_ != nullptr) static_cast<void>(cudaGraphExecDestroy(ready_));
    static_cast<void>(cudaGraphDestroy(graph_));
  }

  void launch(void* function, int groups, int threads, const void* argument) override {
    void* arguments = const_cast<void*>(argument);
    const cudaKernelNodeParams kernel{function, dim3(groups), dim3(threads), 0, &arguments, nullptr};
    add(cudaGraphAddKernelNode, &kernel);
  }

  void zero(void* memory, size_t bytes) override {
    const cudaMemsetParams clearing{memory, 0, 0, 1, bytes, 1};
    if (bytes > 0) add(cudaGraphAddMemsetNode, &clearing);
  }

  void replay() override {
    const Selection selection(context_);
    if (ready_ == nullptr) check(cudaGraphInstantiateWithFlags(&ready_, graph_, 0), "prepare a graph");
    check(cudaGraphLaunch(ready_, stream_), "launch a graph");
  }

 private:
  template <class Add, class... Arguments>
  void add(Add add_node, Arguments... arguments) {
    const cudaGraphNode_t before = last_;
    check(add_node(&last_, graph_, before != nullptr ? &before : nullptr, before != nullptr ? 1 : 0,
                   arguments...),
          "add to a graph");
  }

  Context context_;
  cudaStream_t stream_;
  cudaGraph_t graph_ = nullptr;
  cudaGraphNode_t last_ = nullptr;
  cudaGraphExec_t ready_ = nullptr;
};

}  // namespace

std::unique_ptr<Graph> make_graph(Context context, cudaStream_t stream) {
  return std::make_unique<Chain>(context, stream);
}

}  // namespace twinproof::gpu::runtime

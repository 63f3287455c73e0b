// HIP's runtime is CUDA's under other names, so one text serves both: TP_RUNTIME(Malloc) is cudaMalloc or
// hipMalloc. What differs by more than its prefix is in each one's runtime.h.
#pragma once

#include <cstdint>

#include "kernels/gpu/device.h"

#ifdef TWINPROOF_HIP
#include "kernels/gpu/cuda_hip/runtime_hip.h"
#else
#include "kernels/gpu/cuda_hip/runtime_cuda.h"
#endif

namespace twinproof::gpu::runtime {

/// What makes a device a thread's current one: its primary context under NVIDIA's driver, or else its index.
using Context = intptr_t;

/// Makes a device the calling thread's current one until it is destroyed. Every call of the runtime needs
/// one.
class Selection {
 public:
  explicit Selection(Context context);
  explicit Selection(Stream& stream);
  Selection(const Selection&) = delete;
  Selection& operator=(const Selection&) = delete;
  ~Selection();

 private:
  Context previous_;
  bool has_changed_;
};

TP_RUNTIME(Stream_t) native(Stream& stream);

/// What Stream::keep makes. Its work runs in the order in which it was added.
class Graph : public Recording {
 public:
  virtual void launch(void* function, int groups, int threads, const void* argument) = 0;
  virtual void zero(void* memory, size_t bytes) = 0;
};

#ifdef TWINPROOF_HIP
inline std::unique_ptr<Graph> make_graph(Context /*context*/, hipStream_t /*stream*/) { return nullptr; }
#else
std::unique_ptr<Graph> make_graph(Context context, cudaStream_t stream);
#endif

/// Returns null unless the stream is within Stream::keep.
Graph* graph_of(Stream& stream);

/// Throws unless `status` is success; `action` completes "CUDA could not …".
void check(TP_RUNTIME(Error_t) status, const char* action);

}  // namespace twinproof::gpu::runtime

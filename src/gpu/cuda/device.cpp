// gpu/device.h on the CUDA runtime.
#include "gpu/copy_rows.h"
#include "gpu/cuda/stream.h"
#include "twinproof/error.h"

namespace twinproof::gpu {
namespace {

using cuda::check;

class CudaEvent final : public Event {
 public:
  CudaEvent() { check(cudaEventCreateWithFlags(&event_, cudaEventDisableTiming), "create an event"); }
  CudaEvent(const CudaEvent&) = delete;
  CudaEvent& operator=(const CudaEvent&) = delete;
  ~CudaEvent() override { cudaEventDestroy(event_); }

  void wait() override { check(cudaEventSynchronize(event_), "finish its work"); }
  cudaEvent_t native() const { return event_; }

 private:
  cudaEvent_t event_ = nullptr;
};

class CudaStream final : public Stream {
 public:
  CudaStream() { check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "create a stream"); }
  CudaStream(const CudaStream&) = delete;
  CudaStream& operator=(const CudaStream&) = delete;
  ~CudaStream() override {
    cudaStreamSynchronize(stream_);
    cudaStreamDestroy(stream_);
  }

  void upload(void* to, size_t pitch, const void* from, size_t row_bytes, size_t rows) override {
    check(pitch == row_bytes ? cudaMemcpyAsync(to, from, row_bytes * rows, cudaMemcpyHostToDevice, stream_)
                             : cudaMemcpy2DAsync(to, pitch, from, row_bytes, row_bytes, rows,
                                                 cudaMemcpyHostToDevice, stream_),
          "upload");
  }

  void download(void* to, const void* from, size_t bytes) override {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, stream_), "download");
  }

  void zero(void* memory, size_t bytes) override {
    check(cudaMemsetAsync(memory, 0, bytes, stream_), "clear memory");
  }

  void record(Event& event) override {
    check(cudaEventRecord(static_cast<CudaEvent&>(event).native(), stream_), "record an event");
  }

  void wait_for(const Event& event) override {
    check(cudaStreamWaitEvent(stream_, static_cast<const CudaEvent&>(event).native(), 0),
          "order two streams");
  }

  cudaStream_t native() const { return stream_; }

 private:
  cudaStream_t stream_ = nullptr;
};

/// Device 0, which is every thread's current device without being selected.
class CudaDevice final : public Device {
 public:
  std::string name() const override {
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, 0), "read the device's name");
    return properties.name;
  }

  Memory allocate(size_t bytes) override {
    void* memory = nullptr;
    check(cudaMalloc(&memory, bytes), ("allocate " + std::to_string(bytes) + " bytes on the device").c_str());
    return {memory, cudaFree};
  }

  Memory copy_of(const void* table, size_t bytes) override {
    Memory memory = allocate(bytes);
    check(cudaMemcpy(memory.get(), table, bytes, cudaMemcpyHostToDevice), "upload a table");
    // From pageable memory, cudaMemcpy may return before the data has arrived.
    check(cudaStreamSynchronize(nullptr), "upload a table");
    return memory;
  }

  Memory allocate_pinned(size_t bytes) override {
    void* memory = nullptr;
    check(cudaHostAlloc(&memory, bytes, cudaHostAllocDefault),
          ("pin " + std::to_string(bytes) + " bytes of host memory").c_str());
    return {memory, cudaFreeHost};
  }

  std::unique_ptr<Stream> make_stream() override { return std::make_unique<CudaStream>(); }
  std::unique_ptr<Event> make_event() override { return std::make_unique<CudaEvent>(); }
};

}  // namespace

cudaStream_t cuda::native(Stream& stream) { return static_cast<CudaStream&>(stream).native(); }

void cuda::check(cudaError_t status, const char* action) {
  if (status != cudaSuccess)
    throw Error(std::string("CUDA could not ") + action + ": " + cudaGetErrorString(status));
}

bool is_reachable(const void* address) {
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, address), "look up an address");
  if (attributes.type == cudaMemoryTypeDevice) return attributes.device == 0;
  return attributes.type != cudaMemoryTypeUnregistered && attributes.devicePointer == address;
}

std::unique_ptr<Device> open_device() {
  int driver = 0;
  if (cudaDriverGetVersion(&driver) == cudaSuccess && driver == 0)
    throw Error("no NVIDIA driver is installed");
  check(cudaSetDevice(0), "open a device");
  return std::make_unique<CudaDevice>();
}

}  // namespace twinproof::gpu

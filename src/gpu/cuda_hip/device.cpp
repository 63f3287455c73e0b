// gpu/device.h on the runtime of CUDA or HIP.
#include "gpu/copy_rows.h"
#include "gpu/cuda_hip/stream.h"
#include "gpu/processor.h"
#include "twinproof/error.h"

namespace twinproof::gpu {
namespace {

using runtime::check;

class RuntimeEvent final : public Event {
 public:
  RuntimeEvent() {
    check(TP_RUNTIME(EventCreateWithFlags)(&event_, TP_RUNTIME(EventDisableTiming)), "create an event");
  }
  RuntimeEvent(const RuntimeEvent&) = delete;
  RuntimeEvent& operator=(const RuntimeEvent&) = delete;
  ~RuntimeEvent() override { static_cast<void>(TP_RUNTIME(EventDestroy)(event_)); }

  void wait() override { check(TP_RUNTIME(EventSynchronize)(event_), "finish its work"); }
  TP_RUNTIME(Event_t) native() const { return event_; }

 private:
  TP_RUNTIME(Event_t) event_ = nullptr;
};

class RuntimeStream final : public Stream {
 public:
  RuntimeStream() {
    check(TP_RUNTIME(StreamCreateWithFlags)(&stream_, TP_RUNTIME(StreamNonBlocking)), "create a stream");
  }
  RuntimeStream(const RuntimeStream&) = delete;
  RuntimeStream& operator=(const RuntimeStream&) = delete;
  ~RuntimeStream() override {
    static_cast<void>(TP_RUNTIME(StreamSynchronize)(stream_));
    static_cast<void>(TP_RUNTIME(StreamDestroy)(stream_));
  }

  void upload(void* to, size_t pitch, const void* from, size_t row_bytes, size_t rows) override {
    check(pitch == row_bytes
              ? TP_RUNTIME(MemcpyAsync)(to, from, row_bytes * rows, TP_RUNTIME(MemcpyHostToDevice), stream_)
              : TP_RUNTIME(Memcpy2DAsync)(to, pitch, from, row_bytes, row_bytes, rows,
                                          TP_RUNTIME(MemcpyHostToDevice), stream_),
          "upload");
  }

  void download(void* to, const void* from, size_t bytes) override {
    check(TP_RUNTIME(MemcpyAsync)(to, from, bytes, TP_RUNTIME(MemcpyDeviceToHost), stream_), "download");
  }

  void zero(void* memory, size_t bytes) override {
    check(TP_RUNTIME(MemsetAsync)(memory, 0, bytes, stream_), "clear memory");
  }

  void record(Event& event) override {
    check(TP_RUNTIME(EventRecord)(static_cast<RuntimeEvent&>(event).native(), stream_), "record an event");
  }

  void wait_for(const Event& event) override {
    check(TP_RUNTIME(StreamWaitEvent)(stream_, static_cast<const RuntimeEvent&>(event).native(), 0),
          "order two streams");
  }

  TP_RUNTIME(Stream_t) native() const { return stream_; }

 private:
  TP_RUNTIME(Stream_t) stream_ = nullptr;
};

/// Device 0, which is every thread's current device without being selected.
class RuntimeDevice final : public Device {
 public:
  std::string name() const override {
    runtime::Properties properties{};
    check(TP_RUNTIME(GetDeviceProperties)(&properties, 0), "read the device's name");
    return std::string(properties.name) + runtime::kDeviceSuffix;
  }

  Memory allocate(size_t bytes) override {
    void* memory = nullptr;
    check(TP_RUNTIME(Malloc)(&memory, bytes),
          ("allocate " + std::to_string(bytes) + " bytes on the device").c_str());
    return {memory, TP_RUNTIME(Free)};
  }

  Memory copy_of(const void* table, size_t bytes) override {
    Memory memory = allocate(bytes);
    check(TP_RUNTIME(Memcpy)(memory.get(), table, bytes, TP_RUNTIME(MemcpyHostToDevice)), "upload a table");
    // From pageable memory, the copy may return before the data has arrived.
    check(TP_RUNTIME(StreamSynchronize)(nullptr), "upload a table");
    return memory;
  }

  Memory allocate_pinned(size_t bytes) override {
    void* memory = nullptr;
    check(runtime::pin(&memory, bytes), ("pin " + std::to_string(bytes) + " bytes of host memory").c_str());
    return {memory, runtime::unpin};
  }

  std::unique_ptr<Stream> make_stream() override { return std::make_unique<RuntimeStream>(); }
  std::unique_ptr<Event> make_event() override { return std::make_unique<RuntimeEvent>(); }
};

}  // namespace

TP_RUNTIME(Stream_t) runtime::native(Stream& stream) { return static_cast<RuntimeStream&>(stream).native(); }

void runtime::check(TP_RUNTIME(Error_t) status, const char* action) {
  if (status == TP_RUNTIME(Success)) return;
  static_cast<void>(TP_RUNTIME(GetLastError)());  // or this thread's next launch would report it again
  throw Error(std::string(kName) + " could not " + action + ": " + TP_RUNTIME(GetErrorString)(status));
}

bool is_reachable(const void* address) {
  bool reachable = false;
  check(runtime::look_up(address, reachable), "look up an address");
  return reachable;
}

bool opens_a_processor() { return false; }

std::unique_ptr<Device> open_device() {
  if (const char* reason = runtime::why_no_device()) throw Error(reason);
  check(TP_RUNTIME(SetDevice)(0), "open a device");
  return std::make_unique<RuntimeDevice>();
}

}  // namespace twinproof::gpu

// kernels/gpu/device.h on the runtime of CUDA or HIP.
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstring>

#include "kernels/gpu/cuda_hip/stream.h"
#include "kernels/gpu/processor.h"
#include "twinproof/error.h"

namespace twinproof::gpu {
namespace {

using runtime::check;
using runtime::Context;
using runtime::Selection;

#if defined(TWINPROOF_HIP) && !defined(__HIP_PLATFORM_NVIDIA__)

Context current_context() {
  int index = 0;
  static_cast<void>(hipGetDevice(&index));
  return index;
}

void make_current(Context context) { static_cast<void>(hipSetDevice(static_cast<int>(context))); }

#else

// These go to the driver, since going back with cudaSetDevice(0) would create a context on a card that the
// thread never used, and whose lock we may not hold. The runtime has loaded the driver, and needs both
// functions itself, before they are called. They fail only once the driver has, which the next call of the
// runtime reports.
template <class Argument>
auto driver_function(const char* name) {
  void* const function = ::dlsym(::dlopen("libcuda.so.1", RTLD_NOW), name);
  return reinterpret_cast<int (*)(Argument)>(function);
}

Context current_context() {
  static const auto kGet = driver_function<Context*>("cuCtxGetCurrent");
  Context context = 0;
  kGet(&context);
  return context;
}

void make_current(Context context) {
  static const auto kSet = driver_function<Context>("cuCtxSetCurrent");
  kSet(context);
}

#endif

int device_count() {
  if (const char* reason = runtime::why_no_device()) throw Error(reason);
  int count = 0;
  check(TP_RUNTIME(GetDeviceCount)(&count), "open a device");
  return count;
}

runtime::Properties properties_of(int index) {
  runtime::Properties properties{};
  check(TP_RUNTIME(GetDeviceProperties)(&properties, index), "read the device's properties");
  return properties;
}

Context open_context(int index) {
  const Context previous = current_context();
  const TP_RUNTIME(Error_t) status =
      TP_RUNTIME(SetDevice)(index);  // Since CUDA 12, this creates the context.
  const Context context = current_context();
  make_current(previous);
  check(status, "open a device");
  return context;
}

class RuntimeEvent final : public Event {
 public:
  RuntimeEvent(Context context, unsigned flags) : context_(context) {
    const Selection selection(context_);
    check(TP_RUNTIME(EventCreateWithFlags)(&event_, flags), "create an event");
  }
  RuntimeEvent(const RuntimeEvent&) = delete;
  RuntimeEvent& operator=(const RuntimeEvent&) = delete;
  ~RuntimeEvent() override {
    const Selection selection(context_);
    static_cast<void>(TP_RUNTIME(EventDestroy)(event_));
  }

  void wait() override {
    const Selection selection(context_);
    check(TP_RUNTIME(EventSynchronize)(event_), "finish its work");
  }
  std::optional<double> seconds_since(const Event& earlier) const override {
    const Selection selection(context_);
    float milliseconds = 0;
    check(
        TP_RUNTIME(EventElapsedTime)(&milliseconds, static_cast<const RuntimeEvent&>(earlier).event_, event_),
        "time two events");
    return 1e-3 * milliseconds;
  }
  TP_RUNTIME(Event_t) native() const { return event_; }

 private:
  Context context_;
  TP_RUNTIME(Event_t) event_ = nullptr;
};

class RuntimeStream final : public Stream {
 public:
  RuntimeStream(int index, Context context) : index_(index), context_(context) {
    const Selection selection(context_);
    check(TP_RUNTIME(StreamCreateWithFlags)(&stream_, TP_RUNTIME(StreamNonBlocking)), "create a stream");
  }
  RuntimeStream(int index, Context context, TP_RUNTIME(Stream_t) borrowed)
      : index_(index), context_(context), stream_(borrowed), is_borrowed_(true) {}
  RuntimeStream(const RuntimeStream&) = delete;
  RuntimeStream& operator=(const RuntimeStream&) = delete;
  ~RuntimeStream() override {
    if (is_borrowed_) return;
    const Selection selection(context_);
    static_cast<void>(TP_RUNTIME(StreamSynchronize)(stream_));
    static_cast<void>(TP_RUNTIME(StreamDestroy)(stream_));
  }

  void upload(void* to, size_t pitch, const void* from, size_t row_bytes, size_t rows) override {
    const Selection selection(context_);
    check(pitch == row_bytes
              ? TP_RUNTIME(MemcpyAsync)(to, from, row_bytes * rows, TP_RUNTIME(MemcpyHostToDevice), stream_)
              : TP_RUNTIME(Memcpy2DAsync)(to, pitch, from, row_bytes, row_bytes, rows,
                                          TP_RUNTIME(MemcpyHostToDevice), stream_),
          "upload");
  }

  void download(void* to, const void* from, size_t bytes) override {
    const Selection selection(context_);
    check(TP_RUNTIME(MemcpyAsync)(to, from, bytes, TP_RUNTIME(MemcpyDeviceToHost), stream_), "download");
  }

  void zero(void* memory, size_t bytes) override {
    const Selection selection(context_);
    if (graph_ != nullptr) return graph_->zero(memory, bytes);
    check(TP_RUNTIME(MemsetAsync)(memory, 0, bytes, stream_), "clear memory");
  }

  void record(Event& event) override {
    const Selection selection(context_);
    check(TP_RUNTIME(EventRecord)(static_cast<RuntimeEvent&>(event).native(), stream_), "record an event");
  }

  void wait_for(const Event& event) override {
    const Selection selection(context_);
    check(TP_RUNTIME(StreamWaitEvent)(stream_, static_cast<const RuntimeEvent&>(event).native(), 0),
          "order two streams");
  }

  bool reaches(const void* address) const override {
    const Selection selection(context_);
    bool is_reachable = false;
    check(runtime::look_up(address, index_, is_reachable), "look up an address");
    return is_reachable;
  }

  std::unique_ptr<Recording> keep(const std::function<void()>& work) override {
    const Selection selection(context_);
    std::unique_ptr<runtime::Graph> graph = runtime::make_graph(context_, stream_);
    if (!graph) return nullptr;
    const std::shared_ptr<void> until_return(graph_ = graph.get(),
                                             [this](void* /*graph*/) { graph_ = nullptr; });
    work();
    return graph;
  }

  void* handle() const override { return stream_; }
  runtime::Graph* graph() const { return graph_; }
  Context context() const { return context_; }
  TP_RUNTIME(Stream_t) native() const { return stream_; }

 private:
  int index_;
  Context context_;
  TP_RUNTIME(Stream_t) stream_ = nullptr;
  bool is_borrowed_ = false;
  runtime::Graph* graph_ = nullptr;
};

class RuntimeDevice final : public Device {
 public:
  explicit RuntimeDevice(int index) : index_(index), context_(open_context(index)) {
    const Selection selection(context_);
    const runtime::Properties properties = properties_of(index);
    name_ = std::string(properties.name) + runtime::kDeviceSuffix;
    cache_bytes_ = std::max<size_t>(properties.l2CacheSize, runtime::kLeastCacheBytes);
  }

  int index() const override { return index_; }
  std::string name() const override { return name_; }

  Memory allocate(size_t bytes) override {
    const Selection selection(context_);
    void* memory = nullptr;
    check(TP_RUNTIME(Malloc)(&memory, bytes),
          ("allocate " + std::to_string(bytes) + " bytes on the device").c_str());
    return owned(memory, TP_RUNTIME(Free));
  }

  Memory copy_of(const void* table, size_t bytes) override {
    const Selection selection(context_);
    Memory memory = allocate(bytes);
    check(TP_RUNTIME(Memcpy)(memory.get(), table, bytes, TP_RUNTIME(MemcpyHostToDevice)), "upload a table");
    // From pageable memory, the copy may return before the data has arrived.
    check(TP_RUNTIME(StreamSynchronize)(nullptr), "upload a table");
    return memory;
  }

  Memory allocate_pinned(size_t bytes) override {
    const Selection selection(context_);
    void* memory = nullptr;
    check(runtime::pin(&memory, bytes), ("pin " + std::to_string(bytes) + " bytes of host memory").c_str());
    return owned(memory, runtime::unpin);
  }

  std::unique_ptr<Stream> make_stream() override { return std::make_unique<RuntimeStream>(index_, context_); }

  std::unique_ptr<Stream> borrow_stream(void* native) override {
    return std::make_unique<RuntimeStream>(index_, context_, static_cast<TP_RUNTIME(Stream_t)>(native));
  }

  std::unique_ptr<Event> make_event() override {
    return std::make_unique<RuntimeEvent>(context_, TP_RUNTIME(EventDisableTiming));
  }
  std::unique_ptr<Event> make_timed_event() override {
    return std::make_unique<RuntimeEvent>(context_, TP_RUNTIME(EventDefault));
  }

  void synchronize() override {
    const Selection selection(context_);
    check(TP_RUNTIME(DeviceSynchronize)(), "finish its work");
  }

  void while_current(const std::function<void()>& work) override {
    const Selection selection(context_);
    work();
  }

  size_t free_bytes() const override {
    const Selection selection(context_);
    size_t unused = 0;
    size_t total = 0;
    check(TP_RUNTIME(MemGetInfo)(&unused, &total), "tell how much memory is free");
    return unused;
  }

  size_t cache_bytes() const override { return cache_bytes_; }

  void release_cache() override {
    const Selection selection(context_);
    runtime::release_cache();
  }

  std::string share(const Memory& memory) override {
    const Selection selection(context_);
    TP_RUNTIME(IpcMemHandle_t) handle{};
    check(TP_RUNTIME(IpcGetMemHandle)(&handle, memory.get()), "share memory with another process");
    return {reinterpret_cast<const char*>(&handle), sizeof handle};
  }

  Memory open_shared(const std::string& handle) override {
    const Selection selection(context_);
    TP_RUNTIME(IpcMemHandle_t) native{};
    std::memcpy(&native, handle.data(), std::min(handle.size(), sizeof native));
    void* memory = nullptr;
    check(TP_RUNTIME(IpcOpenMemHandle)(&memory, native, TP_RUNTIME(IpcMemLazyEnablePeerAccess)),
          "open another process's memory");
    return owned(memory, TP_RUNTIME(IpcCloseMemHandle));
  }

 private:
  Memory owned(void* memory, TP_RUNTIME(Error_t) (*release)(void*)) const {
    return {memory, [context = context_, release](void* unwanted) {
              const Selection selection(context);
              static_cast<void>(release(unwanted));
            }};
  }

  int index_;
  Context context_;
  std::string name_;
  size_t cache_bytes_ = 0;
};

}  // namespace

runtime::Selection::Selection(Context context)
    : previous_(current_context()), has_changed_(context != previous_) {
  if (has_changed_) make_current(context);
}

runtime::Selection::Selection(Stream& stream) : Selection(static_cast<RuntimeStream&>(stream).context()) {}

runtime::Selection::~Selection() {
  if (has_changed_) make_current(previous_);
}

TP_RUNTIME(Stream_t) runtime::native(Stream& stream) { return static_cast<RuntimeStream&>(stream).native(); }

runtime::Graph* runtime::graph_of(Stream& stream) { return static_cast<RuntimeStream&>(stream).graph(); }

void runtime::check(TP_RUNTIME(Error_t) status, const char* action) {
  if (status == TP_RUNTIME(Success)) return;
  static_cast<void>(TP_RUNTIME(GetLastError)());  // or this thread's next launch would report it again
  throw Error(std::string(kName) + " could not " + action + ": " + TP_RUNTIME(GetErrorString)(status) +
              advice_for(status));
}

bool opens_a_processor(int /*index*/) { return false; }

std::vector<Identity> list_devices() {
  std::vector<Identity> devices;
  for (int index = 0, count = device_count(); index < count; ++index) {
    std::array<char, 32> text{};
    // A sandbox may hide the address, and the UUID is then enough.
    if (TP_RUNTIME(DeviceGetPCIBusId)(text.data(), text.size(), index) != TP_RUNTIME(Success))
      static_cast<void>(TP_RUNTIME(GetLastError)());
    std::string pci = text.data();
    std::ranges::transform(pci, pci.begin(), [](unsigned char c) { return std::tolower(c); });
    devices.push_back({runtime::uuid_of(properties_of(index)), pci, ""});
  }
  return devices;
}

std::unique_ptr<Device> open_device(int index) {
  if (const int count = device_count(); index < 0 || index >= count) {
    throw Error(std::string(runtime::kName) + " has no device " + std::to_string(index) +
                "; it offers this process " + std::to_string(count));
  }
  return std::make_unique<RuntimeDevice>(index);
}

}  // namespace twinproof::gpu

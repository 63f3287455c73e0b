// gpu/device.h on SYCL: unified shared memory and in-order queues.
#include <algorithm>
#include <cstdlib>

#include "gpu/copy_rows.h"
#include "gpu/dialect.h"
#include "gpu/processor.h"

namespace twinproof::gpu {
namespace {

using oneapi::attempt;

/// The device that SYCL prefers among those that ONEAPI_DEVICE_SELECTOR leaves, which is a GPU if there is
/// one, in the context that the caller's own queues have by default.
const sycl::queue& default_queue() {
  // Never destroyed: the runtime may be gone by then.
  static const sycl::queue* const queue = attempt("open a device", [] {
    if (sycl::device::get_devices().empty()) {
      throw Error("SYCL finds no device (if sycl-ls does, put oneAPI's libraries on LD_LIBRARY_PATH)");
    }
    return new sycl::queue();
  });
  return *queue;
}

struct SyclEvent final : Event {
  sycl::event event;

  void wait() override {
    attempt("finish its work", [&] { event.wait_and_throw(); });
  }
};

class SyclStream final : public Stream {
 public:
  SyclStream()
      : queue_(default_queue().get_context(), default_queue().get_device(), rethrow,
               sycl::property::queue::in_order()) {}
  SyclStream(const SyclStream&) = delete;
  SyclStream& operator=(const SyclStream&) = delete;

  ~SyclStream() override {
    try {
      queue_.wait_and_throw();
    } catch (const sycl::exception&) {
      // Whoever wanted the work's result has waited for an Event, and been told.
    }
  }

  void upload(void* to, size_t pitch, const void* from, size_t row_bytes, size_t rows) override {
    attempt("upload", [&] {
      return pitch == row_bytes ? queue_.memcpy(to, from, row_bytes * rows)
                                : queue_.ext_oneapi_memcpy2d(to, pitch, from, row_bytes, row_bytes, rows);
    });
  }

  void download(void* to, const void* from, size_t bytes) override {
    attempt("download", [&] { queue_.memcpy(to, from, bytes); });
  }

  void zero(void* memory, size_t bytes) override {
    attempt("clear memory", [&] { queue_.memset(memory, 0, bytes); });
  }

  void record(Event& event) override {
    attempt("record an event",
            [&] { static_cast<SyclEvent&>(event).event = queue_.ext_oneapi_submit_barrier(); });
  }

  void wait_for(const Event& event) override {
    attempt("order two streams",
            [&] { queue_.ext_oneapi_submit_barrier({static_cast<const SyclEvent&>(event).event}); });
  }

  sycl::queue& native() { return queue_; }

 private:
  static void rethrow(const sycl::exception_list& errors) {
    if (errors.size() > 0) std::rethrow_exception(*errors.begin());
  }

  sycl::queue queue_;
};

Memory allocate_as(sycl::usm::alloc kind, size_t bytes, const std::string& action) {
  void* memory = attempt(action.c_str(), [&] {
    return sycl::aligned_alloc(kAlignment, std::max<size_t>(bytes, 1), default_queue(), kind);
  });
  if (memory == nullptr) throw Error("SYCL could not " + action + ": out of memory");
  return {memory, [](void* unwanted) { sycl::free(unwanted, default_queue()); }};
}

/// The subgroup width that Intel's CPU runtime has been told to use, or 0.
int forced_subgroup_width() {
  const char* mode = std::getenv("CL_CONFIG_CPU_VECTORIZER_MODE");
  return mode != nullptr && opens_a_processor() ? static_cast<int>(std::strtol(mode, nullptr, 10)) : 0;
}

class SyclDevice final : public Device {
 public:
  SyclDevice() {
    if (!device_.has(sycl::aspect::atomic64)) throw Error(model() + " has no 64-bit atomics");
  }

  std::string name() const override {
    const int width = forced_subgroup_width();
    return model() + (device_.is_cpu() ? " (a CPU, not a GPU)" : "") +
           (width > 0 ? ", in subgroups of " + std::to_string(width) : "");
  }

  bool has_double() const override { return device_.has(sycl::aspect::fp64); }

  Memory allocate(size_t bytes) override {
    return allocate_as(sycl::usm::alloc::device, bytes,
                       "allocate " + std::to_string(bytes) + " bytes on the device");
  }

  Memory copy_of(const void* table, size_t bytes) override {
    Memory memory = allocate(bytes);
    attempt("upload a table",
            [&] { SyclStream().native().memcpy(memory.get(), table, bytes).wait_and_throw(); });
    return memory;
  }

  Memory allocate_pinned(size_t bytes) override {
    return allocate_as(sycl::usm::alloc::host, bytes,
                       "pin " + std::to_string(bytes) + " bytes of host memory");
  }

  std::unique_ptr<Stream> make_stream() override {
    return attempt("create a stream", [] { return std::make_unique<SyclStream>(); });
  }

  std::unique_ptr<Event> make_event() override { return std::make_unique<SyclEvent>(); }

 private:
  std::string model() const {
    const std::string padded = device_.get_info<sycl::info::device::name>();
    return padded.substr(0, padded.find_last_not_of(' ') + 1);
  }

  sycl::device device_ = default_queue().get_device();
};

}  // namespace

sycl::queue& oneapi::native(Stream& stream) { return static_cast<SyclStream&>(stream).native(); }

int oneapi::checked_subgroup_width(const sycl::kernel_id& kernel) {
  constexpr int kWidest = 64;
  const sycl::device device = default_queue().get_device();
  const auto bundle = sycl::get_kernel_bundle<sycl::bundle_state::executable>(default_queue().get_context(),
                                                                              {device}, {kernel});
  const auto width = static_cast<int>(
      bundle.get_kernel(kernel).get_info<sycl::info::kernel_device_specific::max_sub_group_size>(device));
  // A report names the forced width, so a kernel that the runtime or its cache gave another must not run.
  if (const int forced = forced_subgroup_width(); forced > 0 && width != forced) {
    throw Error("SYCL's driver gave a kernel subgroups of " + std::to_string(width) + " in place of " +
                std::to_string(forced) + "; use one SYCL_CACHE_DIR for each width");
  }
  if (width < kNarrowestSubgroup || width > kWidest) {
    throw Error("SYCL's driver gave a kernel subgroups of " + std::to_string(width) + ", and ours need " +
                std::to_string(kNarrowestSubgroup) + " to " + std::to_string(kWidest));
  }
  return width;
}

bool is_reachable(const void* address) {
  return attempt("look up an address", [&] {
    const sycl::context context = default_queue().get_context();
    const sycl::usm::alloc kind = sycl::get_pointer_type(address, context);
    if (kind == sycl::usm::alloc::device)
      return sycl::get_pointer_device(address, context) == default_queue().get_device();
    return kind != sycl::usm::alloc::unknown;
  });
}

bool opens_a_processor() { return default_queue().get_device().is_cpu(); }

std::unique_ptr<Device> open_device() {
  return attempt("open a device", [] { return std::make_unique<SyclDevice>(); });
}

}  // namespace twinproof::gpu

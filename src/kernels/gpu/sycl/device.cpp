// kernels/gpu/device.h on SYCL: unified shared memory and in-order queues.
#include <algorithm>
#include <cstdlib>
#include <deque>
#include <map>
#include <mutex>
#include <sstream>
#include <unordered_set>

#include "kernels/gpu/processor.h"
#include "kernels/gpu/sycl/stream.h"

namespace twinproof::gpu {
namespace {

using oneapi::attempt;

/// What all who open one device share.
struct Card {
  explicit Card(const sycl::device& found) : device(found) {}

  sycl::device device;
  std::string selector;
  std::mutex mutex;
  std::unordered_set<sycl::kernel_id> checked_kernels;
};

/// The backend as sycl-ls and ONEAPI_DEVICE_SELECTOR spell it.
std::string api_of(const sycl::device& device) {
  std::ostringstream name;
  name << device.get_backend();
  constexpr std::string_view kPrefix = "ext_oneapi_";
  return name.str().substr(name.str().starts_with(kPrefix) ? kPrefix.size() : 0);
}

/// The first is the device that SYCL prefers among those that ONEAPI_DEVICE_SELECTOR leaves, which is a GPU
/// if there is one.
std::deque<Card>& cards() {
  // It is never destroyed, since the runtime may be gone by then.
  static std::deque<Card>* const all = attempt("open a device", [] {
    const std::vector<sycl::device> devices = sycl::device::get_devices();
    if (devices.empty())
      throw Error("SYCL finds no device (if sycl-ls does, source oneAPI's setvars.sh first)");
    const char* const variable = std::getenv("ONEAPI_DEVICE_SELECTOR");
    const std::string chosen = variable != nullptr ? variable : "";
    const sycl::device preferred;
    auto found = std::make_unique<std::deque<Card>>();
    std::map<std::string, int> counts;
    for (const sycl::device& device : devices) {
      Card& card = device == preferred ? found->emplace_front(device) : found->emplace_back(device);
      // Under a selector the numbers are not the machine's, and that selector stands for the preferred
      // device.
      if (chosen.empty()) card.selector = api_of(device) + ":" + std::to_string(counts[api_of(device)]++);
    }
    if (!chosen.empty()) found->front().selector = chosen;
    return found.release();
  });
  return *all;
}

Card& card_at(int index) {
  if (index < 0 || index >= std::ssize(cards())) {
    throw Error("SYCL has no device " + std::to_string(index) + "; it offers this process " +
                std::to_string(cards().size()));
  }
  return cards()[index];
}

struct SyclEvent final : Event {
  sycl::event event;

  void wait() override {
    attempt("finish its work", [&] { event.wait_and_throw(); });
  }
};

class SyclStream final : public Stream {
 public:
  SyclStream(Card& card, const sycl::context& context)
      : card_(card), queue_(context, card.device, rethrow, sycl::property::queue::in_order()) {}
  SyclStream(Card& card, const sycl::queue& borrowed) : card_(card), queue_(borrowed), is_borrowed_(true) {}
  SyclStream(const SyclStream&) = delete;
  SyclStream& operator=(const SyclStream&) = delete;

  ~SyclStream() override {
    if (is_borrowed_) return;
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

  bool reaches(const void* address) const override {
    return attempt("look up an address", [&] {
      const sycl::usm::alloc kind = sycl::get_pointer_type(address, queue_.get_context());
      if (kind == sycl::usm::alloc::device)
        return sycl::get_pointer_device(address, queue_.get_context()) == card_.device;
      return kind != sycl::usm::alloc::unknown;
    });
  }

  Card& card() { return card_; }
  sycl::queue& native() { return queue_; }

 private:
  static void rethrow(const sycl::exception_list& errors) {
    if (errors.size() > 0) std::rethrow_exception(*errors.begin());
  }

  Card& card_;
  sycl::queue queue_;
  bool is_borrowed_ = false;
};

/// The subgroup width that Intel's CPU runtime has been told to use, or 0.
int forced_subgroup_width(const sycl::device& device) {
  const char* mode = std::getenv("CL_CONFIG_CPU_VECTORIZER_MODE");
  return mode != nullptr && device.is_cpu() ? static_cast<int>(std::strtol(mode, nullptr, 10)) : 0;
}

class SyclDevice final : public Device {
 public:
  explicit SyclDevice(int index) : index_(index) {
    if (!device_.has(sycl::aspect::atomic64)) throw Error(model() + " has no 64-bit atomics");
  }

  int index() const override { return index_; }

  std::string name() const override {
    const int width = forced_subgroup_width(device_);
    return model() + (device_.is_cpu() ? " (a CPU, not a GPU)" : "") +
           (width > 0 ? ", in subgroups of " + std::to_string(width) : "");
  }

  bool has_double() const override { return device_.has(sycl::aspect::fp64); }

  size_t cache_bytes() const override {
    return std::max<size_t>(device_.get_info<sycl::info::device::global_mem_cache_size>(), 1 << 20);
  }

  Memory allocate(size_t bytes) override {
    return allocate_as(sycl::usm::alloc::device, bytes,
                       "allocate " + std::to_string(bytes) + " bytes on the device");
  }

  Memory copy_of(const void* table, size_t bytes) override {
    Memory memory = allocate(bytes);
    attempt("upload a table", [&] {
      SyclStream(card_, context_).native().memcpy(memory.get(), table, bytes).wait_and_throw();
    });
    return memory;
  }

  Memory allocate_pinned(size_t bytes) override {
    return allocate_as(sycl::usm::alloc::host, bytes,
                       "pin " + std::to_string(bytes) + " bytes of host memory");
  }

  std::unique_ptr<Stream> make_stream() override {
    return attempt("create a stream", [&] { return std::make_unique<SyclStream>(card_, context_); });
  }

  std::unique_ptr<Stream> borrow_stream(void* native) override {
    const auto* queue = static_cast<const sycl::queue*>(native);
    if (queue == nullptr || !queue->is_in_order() || queue->get_device() != device_ ||
        queue->get_context() != context_)
      throw Error("the stream must point to an in-order sycl::queue on " + model() +
                  ", in its default context");
    return std::make_unique<SyclStream>(card_, *queue);
  }

  std::unique_ptr<Event> make_event() override { return std::make_unique<SyclEvent>(); }
  void synchronize() override {}

 private:
  Memory allocate_as(sycl::usm::alloc kind, size_t bytes, const std::string& action) {
    void* memory = attempt(action.c_str(), [&] {
      return sycl::aligned_alloc(kAlignment, std::max<size_t>(bytes, 1), device_, context_, kind);
    });
    if (memory == nullptr) throw Error("SYCL could not " + action + ": out of memory");
    return {memory, [context = context_](void* unwanted) { sycl::free(unwanted, context); }};
  }

  std::string model() const {
    const std::string padded = device_.get_info<sycl::info::device::name>();
    return padded.substr(0, padded.find_last_not_of(' ') + 1);
  }

  int index_;
  Card& card_ = card_at(index_);
  sycl::device device_ = card_.device;
  sycl::context context_ =
      sycl::queue(device_).get_context();  // which the caller's own queues have by default
};

}  // namespace

sycl::queue& oneapi::native(Stream& stream) { return static_cast<SyclStream&>(stream).native(); }

void oneapi::check_subgroup_width(Stream& stream, const sycl::kernel_id& kernel) {
  constexpr int kWidest = 64;
  Card& card = static_cast<SyclStream&>(stream).card();
  if (const std::scoped_lock lock(card.mutex); card.checked_kernels.contains(kernel)) return;
  const sycl::device& device = card.device;
  const auto bundle = sycl::get_kernel_bundle<sycl::bundle_state::executable>(native(stream).get_context(),
                                                                              {device}, {kernel});
  const auto width = static_cast<int>(
      bundle.get_kernel(kernel).get_info<sycl::info::kernel_device_specific::max_sub_group_size>(device));
  // A report names the forced width, so a kernel that the runtime or its cache gave another must not run.
  if (const int forced = forced_subgroup_width(device); forced > 0 && width != forced) {
    throw Error("SYCL's driver gave a kernel subgroups of " + std::to_string(width) + " in place of " +
                std::to_string(forced) + "; use one SYCL_CACHE_DIR for each width");
  }
  if (width < kNarrowestSubgroup || width > kWidest) {
    throw Error("SYCL's driver gave a kernel subgroups of " + std::to_string(width) + ", and ours need " +
                std::to_string(kNarrowestSubgroup) + " to " + std::to_string(kWidest));
  }
  const std::scoped_lock lock(card.mutex);
  card.checked_kernels.insert(kernel);
}

bool opens_a_processor(int index) { return card_at(index).device.is_cpu(); }

std::vector<Identity> list_devices() {
  std::vector<Identity> devices;
  for (const Card& card : cards()) devices.push_back({.selector = card.selector});
  return devices;
}

std::unique_ptr<Device> open_device(int index) {
  return attempt("open a device", [&] { return std::make_unique<SyclDevice>(index); });
}

}  // namespace twinproof::gpu

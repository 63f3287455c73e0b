#include "devices/cupti.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "base/shared_library.h"
#include "base/text.h"
#include "devices/cupti_records.h"

namespace twinproof::devices {
namespace {

constexpr std::array kTracedKinds = {cupti::kKernel, cupti::kCopy, cupti::kFill, cupti::kPeerCopy};
constexpr size_t kBufferBytes = 1 << 20;
constexpr uint32_t kForcedFlush = 1;

/// A framework's own copy comes first, since two copies in one process do not both work.
base::SharedLibrary load_cupti() {
  constexpr std::array kNames = {"libcupti.so.13", "libcupti.so.12"};
  if (const auto named = base::environment("TWINPROOF_CUPTI")) return base::SharedLibrary(*named);
  for (const char* name : kNames) {
    if (base::SharedLibrary::is_loaded(name)) return base::SharedLibrary(name);
  }
  const std::string toolkit = base::environment("CUDA_HOME").value_or("/usr/local/cuda");
  for (const std::string& folder : {std::string(), toolkit + "/lib64/", toolkit + "/extras/CUPTI/lib64/"}) {
    for (const char* name : kNames) {
      try {
        return base::SharedLibrary(folder + name);
      } catch (const Error&) {
        continue;
      }
    }
  }
  throw Error("libcupti was not found; TWINPROOF_CUPTI may name its file");
}

template <class Record>
Record record_at(const void* address) {
  Record record;
  std::memcpy(&record, address, sizeof record);
  return record;
}

/// A record that was flushed before its work had ended has no times, and so lies outside every call.
template <class Record>
Activity activity_of(const Record& record, Activity::Kind kind, std::string name, uint64_t end) {
  const bool is_whole = record.start > 0 && end >= record.start;
  return {kind,
          std::move(name),
          is_whole ? record.start : 0,
          is_whole ? end : 0,
          record.device,
          uint64_t{record.context} << 32 | record.stream};
}

std::optional<Activity> activity_at(const void* address) {
  using enum Activity::Kind;
  const auto kind = record_at<cupti::Kind>(address);
  if (std::ranges::count(kTracedKinds, kind) == 0) return std::nullopt;
  if (kind == cupti::kKernel) {
    const auto kernel = record_at<cupti::Kernel>(address);
    Activity activity = activity_of(kernel, kKernel, kernel.name != nullptr ? kernel.name : "a kernel",
                                    std::max(kernel.end, kernel.completed));
    activity.launch = kernel.grid;
    return activity;
  }
  const auto copy = record_at<cupti::Transfer>(address);
  if (kind == cupti::kFill) return activity_of(copy, kOther, "memset", copy.end);
  if (copy.direction == cupti::kHostToDevice)
    return activity_of(copy, kUpload, "copy from the host", copy.end);
  if (copy.direction == cupti::kDeviceToHost)
    return activity_of(copy, kDownload, "copy to the host", copy.end);
  return activity_of(copy, kOther, "copy", copy.end);
}

}  // namespace

/// CUPTI's callbacks take no argument of ours, so this is one for the process. It is never destroyed, since
/// CUPTI may still call them as the process ends.
struct CuptiTrace::Library {
  base::SharedLibrary cupti = load_cupti();
  int (*disable_kind)(cupti::Kind) = cupti.function<int(cupti::Kind)>("cuptiActivityDisable");
  int (*flush_all)(uint32_t) = cupti.function<int(uint32_t)>("cuptiActivityFlushAll");
  std::mutex turn;
  std::mutex mutex;  // CUPTI calls from threads of its own.
  std::map<const uint8_t*, std::unique_ptr<uint8_t[]>> lent;
  std::vector<Activity> trace;

  static Library& get() {
    static auto* const kLibrary = new Library;
    return *kLibrary;
  }

  template <class... Arguments>
  int call(const char* name, Arguments... arguments) const {
    return cupti.function<int(Arguments...)>(name)(arguments...);
  }

  void check(int status) const {
    if (status == 0) return;
    const char* text = "an unknown error";
    call("cuptiGetResultString", status, &text);
    throw Error(fmt::format("CUPTI will not trace ({})", text));
  }

  void disable() const {
    for (const cupti::Kind kind : kTracedKinds) disable_kind(kind);
    flush_all(kForcedFlush);
  }

  static void lend(uint8_t** buffer, size_t* bytes, size_t* most_records) {
    Library& library = get();
    const std::scoped_lock lock(library.mutex);
    auto memory = std::make_unique_for_overwrite<uint8_t[]>(kBufferBytes);
    *buffer = memory.get();
    *bytes = kBufferBytes;
    *most_records = 0;
    library.lent[*buffer] = std::move(memory);
  }

  /// The buffer may be one that a profiler lent before us, which is not ours to free.
  static void receive(void* /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t /*bytes*/,
                      size_t used) {
    Library& library = get();
    const auto next = library.cupti.function<int(uint8_t*, size_t, void**)>("cuptiActivityGetNextRecord");
    const std::scoped_lock lock(library.mutex);
    for (void* record = nullptr; next(buffer, used, &record) == 0;) {
      if (auto activity = activity_at(record)) library.trace.push_back(std::move(*activity));
    }
    library.lent.erase(buffer);
  }
};

CuptiTrace::CuptiTrace() : library_(Library::get()), turn_(library_.turn, std::try_to_lock) {
  // To wait could be for ever, since the other thread may need an interpreter's lock that ours holds.
  if (!turn_) throw Error("another timing in this process is using the trace");
  library_.check(library_.call("cuptiActivityRegisterCallbacks", &Library::lend, &Library::receive));
  for (const cupti::Kind kind : kTracedKinds) {
    const int status = library_.call("cuptiActivityEnable", kind);
    if (status != 0) library_.disable();
    library_.check(status);
  }
}

CuptiTrace::~CuptiTrace() { library_.disable(); }

std::vector<Activity> CuptiTrace::take() {
  library_.call("cuptiActivityFlushAll", kForcedFlush);  // If it fails, read_trace misses the markers.
  const std::scoped_lock lock(library_.mutex);
  return std::exchange(library_.trace, {});
}

}  // namespace twinproof::devices

#include "kit/isolate/line.h"

#include <poll.h>
#include <sys/socket.h>

#include <chrono>

namespace twinproof {

void to_json(base::Json& to, const DeviceRef& device) {
  to = base::Json::array({device.backend, device.index});
}
void from_json(const base::Json& from, DeviceRef& device) { device = {from.at(0), from.at(1)}; }

void to_json(base::Json& to, const Blank& blank) {
  to = base::Json::array(
      {blank.type, blank.shape, blank.strides, blank.offset, blank.length, blank.device, blank.is_complex});
}

void from_json(const base::Json& from, Blank& blank) {
  blank = {from.at(0), from.at(1), from.at(2), from.at(3), from.at(4), from.at(5), from.at(6)};
}

namespace isolate {
namespace {

constexpr uint32_t kLongestMessage = 256 << 20;
/// Memory on a device crosses in pieces of this size, through an allocation that holds nothing else.
constexpr size_t kSharedBytes = 256 << 20;

std::span<std::byte> memory_of(const Array& array, const Blank& blank) {
  const int64_t bytes = numeric::info_of(blank.type).bytes;
  if (passes::count_of(blank.shape) == 0) return {};
  return {static_cast<std::byte*>(const_cast<void*>(array.view.data)) - blank.offset * bytes,
          static_cast<size_t>(blank.length * bytes)};
}

}  // namespace

Line::Line(base::Descriptor socket, passes::Places places, bool is_the_judges,
           std::function<void(double)> while_waiting)
    : socket_(std::move(socket)),
      places_(std::move(places)),
      is_the_judges_(is_the_judges),
      while_waiting_(std::move(while_waiting)) {}

void Line::wait_for(int16_t event) {
  constexpr int kPollMilliseconds = 100;
  for (pollfd ready{socket_.get(), event, 0}; ready.revents == 0;) {
    const auto started = std::chrono::steady_clock::now();
    ::poll(&ready, 1, kPollMilliseconds);
    if (while_waiting_)
      while_waiting_(std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count());
  }
}

void Line::write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    wait_for(POLLOUT);
    const ssize_t sent = ::send(socket_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN) throw LineClosed();
    bytes = bytes.subspan(std::max<ssize_t>(sent, 0));
  }
}

void Line::read(std::span<std::byte> bytes) {
  while (!bytes.empty()) {
    wait_for(POLLIN);
    const ssize_t got = ::recv(socket_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT);
    if (got == 0 || (got < 0 && errno != EAGAIN)) throw LineClosed();
    bytes = bytes.subspan(std::max<ssize_t>(got, 0));
  }
}

void Line::send(const base::Json& message) {
  const std::string text = message.dump(-1, ' ', false, base::Json::error_handler_t::replace);
  const auto size = static_cast<uint32_t>(text.size());
  write(std::as_bytes(std::span(&size, 1)));
  write(std::as_bytes(std::span(text)));
}

base::Json Line::receive() {
  uint32_t size = 0;
  read(std::as_writable_bytes(std::span(&size, 1)));
  if (size > kLongestMessage) throw GarbledMessage("a message is too long");
  std::string text(size, '\0');
  read(std::as_writable_bytes(std::span(text)));
  base::Json message;
  try {
    message = base::parse_json(text);
  } catch (const Error& error) {
    throw GarbledMessage(error.what());
  }
  if (message.contains("error"))
    throw Error("in the twin's process: " + message.at("error").get<std::string>());
  return message;
}

/// Both ends first need it at the same point of their exchange.
std::byte* Line::shared_memory(const DeviceRef& device) {
  std::shared_ptr<void>& memory = shared_[device.describe()];
  if (!memory && is_the_judges_) {
    passes::Place& place = places_(device);
    memory = place.allocate(kSharedBytes);
    // The driver may hand out memory that the reference has used.
    place.run(passes::filling({memory.get(), ElementType::kUint64, {kSharedBytes / 8}}, 0));
    const std::string handle = place.share(memory);
    send(std::vector<uint8_t>(handle.begin(), handle.end()));
  } else if (!memory) {
    const std::vector<uint8_t> handle = receive();
    memory = places_(device).open_shared({handle.begin(), handle.end()});
    if (!memory) throw Error(device.describe() + " cannot share memory between processes");
  }
  return static_cast<std::byte*>(memory.get());
}

void Line::copy(const DeviceRef& device, const std::byte* from, std::byte* to, size_t bytes) const {
  const bool is_aligned = (reinterpret_cast<uintptr_t>(from) | reinterpret_cast<uintptr_t>(to)) % 8 == 0;
  const auto words = static_cast<int64_t>(is_aligned ? bytes / 8 : 0);
  const int64_t rest = static_cast<int64_t>(bytes) - 8 * words;
  passes::Place& place = places_(device);
  if (words > 0)
    place.start(passes::copying({from, ElementType::kUint64, {words}}, {to, ElementType::kUint64, {words}}));
  if (rest > 0) {
    place.start(passes::copying({from + 8 * words, ElementType::kUint8, {rest}},
                                {to + 8 * words, ElementType::kUint8, {rest}}));
  }
  place.finish();
}

void Line::send_memory(const Array& array, const Blank& blank) {
  const std::span<const std::byte> memory = memory_of(array, blank);
  if (blank.device.is_host()) return write(memory);
  for (size_t done = 0; done < memory.size(); done += kSharedBytes) {
    copy(blank.device, &memory[done], shared_memory(blank.device),
         std::min(kSharedBytes, memory.size() - done));
    send("filled");
    receive();
  }
}

void Line::receive_memory(const Array& array, const Blank& blank) {
  const std::span<std::byte> memory = memory_of(array, blank);
  if (blank.device.is_host()) return read(memory);
  for (size_t done = 0; done < memory.size(); done += kSharedBytes) {
    const std::byte* const shared = shared_memory(blank.device);
    receive();
    copy(blank.device, shared, &memory[done], std::min(kSharedBytes, memory.size() - done));
    send("emptied");
  }
}

}  // namespace isolate
}  // namespace twinproof

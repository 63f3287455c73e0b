// The connection between the judge and a twin's process. It carries JSON messages and memory. The judge
// believes nothing that comes over it but the twin's results, which it then judges, and its meter's readings.
#pragma once

#include <map>

#include "base/files.h"
#include "base/json.h"
#include "devices/meter.h"
#include "passes/place.h"
#include "twinproof/prove.h"

namespace twinproof {

void to_json(base::Json& to, const DeviceRef& device);
void from_json(const base::Json& from, DeviceRef& device);
void to_json(base::Json& to, const Blank& blank);
void from_json(const base::Json& from, Blank& blank);

namespace devices {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Launch, name, seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Reading, seconds, host, elapsed, unexplained, waited, hertz, launches)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Batch, readings, stray, throttling)

}  // namespace devices

namespace isolate {

/// The other process has closed the connection.
class LineClosed : public Error {
 public:
  LineClosed() : Error("the other process has ended") {}
};

class GarbledMessage : public Error {
 public:
  using Error::Error;
};

class Line {
 public:
  /// `while_waiting` is told every so often for how many seconds the line has waited since it was last
  /// told, and may throw. The judge's end is the one that owns the memory which the two share on a device.
  Line(base::Descriptor socket, passes::Places places, bool is_the_judges,
       std::function<void(double)> while_waiting = {});

  void send(const base::Json& message);
  /// Throws the Error that a message {"error": TEXT} reports, which may come in the place of any other.
  base::Json receive();

  /// These carry the whole allocation of an array that was made from `blank`, bands and gaps included.
  void send_memory(const Array& array, const Blank& blank);
  void receive_memory(const Array& array, const Blank& blank);

 private:
  void wait_for(int16_t event);
  void write(std::span<const std::byte> bytes);
  void read(std::span<std::byte> bytes);
  std::byte* shared_memory(const DeviceRef& device);
  void copy(const DeviceRef& device, const std::byte* from, std::byte* to, size_t bytes) const;

  base::Descriptor socket_;
  passes::Places places_;
  bool is_the_judges_;
  std::function<void(double)> while_waiting_;
  std::map<std::string, std::shared_ptr<void>> shared_;  // by device
};

}  // namespace isolate
}  // namespace twinproof

#include "kit/isolate/remote_twin.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "devices/trace.h"
#include "kit/report/wording.h"

namespace twinproof::isolate {
namespace {

using base::Json;

constexpr base::Seconds kBetweenLooks{0.1};

bool has_layout(const Blank& one, const Blank& other) { return Json(one) == Json(other); }

}  // namespace

template <class Exchange>
auto RemoteTwin::guard(Exchange exchange) {
  const auto nonsense = [](const std::exception& error) {
    return TwinFailed(fmt::format("the twin has disturbed its process's line to the judge ({})",
                                  base::one_line(error.what()).substr(0, 200)));
  };
  try {
    return exchange();
  } catch (const LineClosed&) {
    throw TwinFailed("the twin's process " + nursery_.end().describe());
  } catch (const Json::exception& error) {
    throw nonsense(error);
  } catch (const GarbledMessage& error) {
    throw nonsense(error);
  }
}

RemoteTwin::RemoteTwin(Nursery& nursery, const TwinLimits& limits, passes::Places places)
    : nursery_(nursery),
      limits_(limits),
      line_(nursery.start(), std::move(places), true, [this](double waited) { keep_to_limits(waited); }) {}

void RemoteTwin::keep_to_limits(double waited) {
  waited_ += waited;
  if (waited_ > limits_.seconds)
    throw TwinFailed(fmt::format("the twin has not finished within its limit of {:g} s", limits_.seconds));
  if (std::chrono::steady_clock::now() - last_look_ < kBetweenLooks) return;
  const Nursery::Census census = nursery_.look();
  last_look_ = std::chrono::steady_clock::now();
  if (!census.is_alive) throw LineClosed();  // Something that it has started may keep the line open.
  if (census.resident_bytes > limits_.bytes) {
    throw TwinFailed(fmt::format("the twin takes {} of the host's memory, and its limit is {}",
                                 report::quantity(static_cast<double>(census.resident_bytes), "B"),
                                 report::quantity(static_cast<double>(limits_.bytes), "B")));
  }
}

Json RemoteTwin::receive() {
  Json answer = line_.receive();
  const auto text = [&](const char* key) {
    return base::one_line(answer.at(key).get<std::string>()).substr(0, 2000);
  };
  if (answer.contains("failed")) throw TwinFailed(text("failed"));
  if (answer.contains("lost")) throw devices::TraceLost(text("lost"));
  if (!answer.contains("raised")) return answer;
  if (answer.at("is_out_of_memory")) throw TwinFailed("the twin runs out of memory (" + text("raised") + ")");
  throw CallFailed(text("raised"), false);
}

Json RemoteTwin::ask(const Json& request) {
  return guard([&] {
    line_.send(request);
    return receive();
  });
}

void RemoteTwin::post(const std::string& text) {
  guard([&] { line_.send({{"do", "answer"}, {"text", text}}); });
}

std::string RemoteTwin::reply() {
  return guard([&] { return receive().at("text").get<std::string>(); });
}

Blank RemoteTwin::checked(const Blank& blank) const {
  const bool is_known = blank.type <= ElementType::kBool && blank.shape.size() <= 64 &&
                        std::ranges::all_of(blank.shape, [](int64_t extent) { return extent >= 0; });
  double bytes = is_known ? numeric::info_of(blank.type).bytes : 0;
  for (const int64_t extent : blank.shape) bytes *= static_cast<double>(std::max<int64_t>(extent, 1));
  if (bytes > static_cast<double>(limits_.bytes))
    throw TwinFailed("the twin returns more than its limit of memory");
  TensorView view(nullptr, blank.type, blank.shape);
  view.is_complex = blank.is_complex;
  if (!is_known || !has_layout(blank, proof::packed_like(view.on(blank.device))))
    throw GarbledMessage("a result has no valid form");
  return blank;
}

proof::Results RemoteTwin::call(const Call& call, std::span<const Array> arguments,
                                const std::vector<Blank>& blanks, Subject& allocator) {
  std::vector<bool> kept(arguments.size());
  for (size_t i = 0; i < std::min(arguments.size(), last_.size()); ++i)
    kept[i] = last_[i].lock() == arguments[i].owner;
  Json request = {{"do", "call"}, {"arguments", blanks}, {"kept", kept}, {"is_timed", call.timer != nullptr}};
  if (call.allocate) request["poison"] = call.poison;
  last_.clear();
  ask(request);
  return guard([&] {
    for (size_t i = 0; i < arguments.size(); ++i) {
      line_.send_memory(arguments[i], blanks[i]);
      last_.emplace_back(arguments[i].owner);
    }
    proof::Results results;
    const Json answer = receive();
    for (const Json& form : answer.at("results")) {
      const Blank blank = checked(form.at("form"));
      results.push_back({base::one_line(form.at("name").get<std::string>()), allocator.allocate(blank),
                         form.at("is_view")});
      line_.receive_memory(results.back().array, blank);
    }
    for (size_t i = 0; i < arguments.size(); ++i) line_.receive_memory(arguments[i], blanks[i]);
    return results;
  });
}

devices::Batch RemoteTwin::end_batch(size_t calls) {
  return guard([&] {
    devices::Batch batch = ask({{"do", "end"}}).at("batch");
    const std::vector<devices::Reading>& readings = batch.of(devices::Lane::kTwin);
    const auto is_sound = [](const devices::Reading& one) {
      return one.seconds >= 0 && one.unexplained >= 0;
    };
    if (readings.size() != calls || !std::ranges::all_of(readings, is_sound))
      throw GarbledMessage("its readings do not fit its calls");
    return batch;
  });
}

}  // namespace twinproof::isolate

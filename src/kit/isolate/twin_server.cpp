#include "kit/isolate/twin_server.h"

#include <deque>

#include "devices/trace.h"
#include "kit/prove/layouts.h"
#include "kit/prove/timed_caller.h"

namespace twinproof::isolate {
namespace {

using base::Json;
using proof::Results;

class TwinServer {
 public:
  TwinServer(base::Descriptor socket, TwinHost& host, const passes::Places& places,
             const proof::Meters& meters)
      : host_(host), places_(places), meters_(meters), line_(std::move(socket), places, false) {}

  void answer_next() {
    const Json request = line_.receive();
    const std::string kind = request.at("do");
    try {
      if (kind == "call") return call(request);
      line_.send(kind == "answer" ? Json{{"text", host_.answer(request.at("text"))}}
                                  : drive_the_meter(kind, request));
    } catch (const proof::DeviceFault& fault) {
      line_.send({{"failed", std::string("the twin faults on the device (") + fault.what() + ")"}});
    } catch (const CallFailed& failure) {
      line_.send({{"raised", failure.what()}, {"is_out_of_memory", failure.is_out_of_memory()}});
    } catch (const devices::TraceLost& lost) {
      line_.send({{"lost", lost.what()}});
    } catch (const TwinFailed& failure) {
      line_.send({{"failed", failure.what()}});
    } catch (const LineClosed&) {
      throw;
    } catch (const Error& error) {
      line_.send({{"error", error.what()}});
    }
  }

 private:
  const proof::Workshop& workshop() {
    if (!workshop_) workshop_.emplace(host_.subject(), places_, std::span<const Argument>(), 0);
    return *workshop_;
  }

  Json drive_the_meter(const std::string& kind, const Json& request) {
    if (kind == "open") {
      const DeviceRef device = request.at("device");
      meter_ = meters_(device, [&](size_t bytes) { return workshop().memory(device, bytes); },
                       {.why_no_trace = request.at("why_no_trace")});
      timed_.emplace(workshop(), *meter_, Call::Callee::kTwin, request.at("is_cold"));
      return {{"method", meter_->facts().method}};
    }
    is_listening_ = kind == "begin";
    if (!is_listening_) return {{"batch", meter_->end()}};
    meter_->begin();
    return Json::object();
  }

  /// An argument that the judge has refilled keeps its address here too.
  void take_arguments(const Json& request) {
    blanks_ = request.at("arguments").get<std::vector<Blank>>();
    const proof::Values earlier = std::exchange(arguments_, {});
    for (size_t i = 0; i < blanks_.size(); ++i) {
      const bool is_kept = request.at("kept").at(i);
      arguments_.push_back(is_kept ? earlier.at(i) : workshop().subject().allocate(blanks_[i]));
    }
    line_.send(Json::object());
    for (size_t i = 0; i < blanks_.size(); ++i) {
      line_.receive_memory(arguments_[i], blanks_[i]);
      workshop().subject().note_change(arguments_[i]);
    }
  }

  Results call_untimed(const Json& request) {
    std::deque<proof::Guarded> guarded;
    Call call;
    if (request.contains("poison")) call = proof::guarded_call(workshop(), guarded, request.at("poison"));
    const Results own = workshop().call(call, arguments_);
    Results copies;
    for (const Result& result : own) {
      copies.push_back({result.name, workshop().subject().allocate(proof::packed_like(result.array.view))});
      workshop().snapshot(result.array.view, copies.back().array.view);
    }
    for (const proof::Guarded& array : guarded) {
      if (const auto breach = array.breach(workshop())) throw TwinFailed(*breach);
    }
    // The judge sees only copies, so it cannot tell that two results share a buffer.
    if (++calls_ == 2 && !workshop().have_same_bits(first_[0], first_[1]))
      throw TwinFailed(proof::kReusesItsBuffer);
    first_ = calls_ == 1 ? std::array{own, copies} : std::array<Results, 2>();
    return copies;
  }

  void call(const Json& request) {
    take_arguments(request);
    Results results;
    if (request.at("is_timed")) {
      results = timed_.value().call(arguments_);
    } else if (is_listening_) {
      meter_->excuse([&] { results = call_untimed(request); });
    } else {
      results = call_untimed(request);
    }
    Json forms = Json::array();
    for (const Result& result : results)
      forms.push_back({{"name", result.name},
                       {"form", proof::packed_like(result.array.view)},
                       {"is_view", result.is_view}});
    line_.send({{"results", forms}});
    for (const Result& result : results)
      line_.send_memory(result.array, proof::packed_like(result.array.view));
    for (size_t i = 0; i < blanks_.size(); ++i) line_.send_memory(arguments_[i], blanks_[i]);
  }

  TwinHost& host_;
  const passes::Places& places_;
  const proof::Meters& meters_;
  Line line_;
  std::optional<proof::Workshop> workshop_;
  std::unique_ptr<devices::Meter> meter_;
  std::optional<proof::TimedCaller> timed_;
  bool is_listening_ = false;
  std::vector<Blank> blanks_;
  proof::Values arguments_;
  /// The first call's own results, and a copy of them.
  std::array<Results, 2> first_;
  int calls_ = 0;
};

}  // namespace

void serve_twin(base::Descriptor socket, TwinHost& host, const passes::Places& places,
                const proof::Meters& meters) {
  TwinServer server(std::move(socket), host, places, meters);
  try {
    for (;;) server.answer_next();
  } catch (const LineClosed&) {
    return;
  }
}

}  // namespace twinproof::isolate

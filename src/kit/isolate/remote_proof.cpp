#include "kit/isolate/remote_proof.h"

#include <algorithm>

namespace twinproof::isolate {
namespace {

using devices::Lane;

constexpr std::array kTimedLanes = {Lane::kTwin, Lane::kReference};
/// Where a process's code and data happen to lie moves its times on a processor by up to about this share.
constexpr double kBiasOfAProcess = 0.03;

/// What goes wrong in the reference's process is no verdict on the twin.
template <class Exchange>
auto in_lane(const Processes& processes, Lane lane, Exchange exchange) {
  if (lane == Lane::kTwin) return exchange(*processes.twin);
  try {
    return exchange(*processes.reference);
  } catch (const TwinFailed& failure) {
    throw Error(std::string("the reference could not be timed as a twin is: ") + failure.what());
  }
}

class RemoteSubject final : public Subject {
 public:
  RemoteSubject(Subject& local, const Processes& processes) : local_(local), processes_(processes) {}

  Array allocate(const Blank& blank) override {
    Array array = local_.allocate(blank);
    blanks_[array.view.data] = blank;
    return array;
  }

  std::vector<Result> call(const Call& call, std::span<const Array> arguments) override {
    if (call.callee != Call::Callee::kTwin && !call.timer) return local_.call(call, arguments);
    std::vector<Blank> blanks;
    for (const Array& array : arguments)
      blanks.push_back(proof::count_of(array) > 0 ? blanks_.at(array.view.data)
                                                  : proof::packed_like(array.view));
    return in_lane(processes_, proof::lane_of(call.callee),
                   [&](RemoteTwin& remote) { return remote.call(call, arguments, blanks, local_); });
  }

  void note_change(const Array& array) override { local_.note_change(array); }
  std::vector<Array> new_arguments() override { return local_.new_arguments(); }
  std::vector<Held> held(Call::Callee callee) override {
    return callee == Call::Callee::kTwin ? std::vector<Held>() : local_.held(callee);
  }
  void multiply(const Array& left, const Array& right) override { local_.multiply(left, right); }
  bool has_views() const override { return local_.has_views(); }
  bool can_guard() const override { return local_.can_guard(); }
  bool can_disturb() const override { return local_.can_disturb(); }
  Products products() const override { return local_.products(); }

 private:
  Subject& local_;
  Processes processes_;
  /// How the latest array at each address was made.
  std::map<const void*, Blank> blanks_;
};

/// Each process has a meter of its own, which prepares and times its calls.
class RemoteMeter final : public devices::Meter {
 public:
  RemoteMeter(std::unique_ptr<devices::Meter> local, const Processes& processes, const DeviceRef& device,
              bool is_cold)
      : local_(std::move(local)), processes_(processes) {
    facts_ = local_->facts();
    if (device.is_host()) facts_.bias = kBiasOfAProcess;
    for (const Lane lane : kTimedLanes) {
      in_lane(processes_, lane, [&](RemoteTwin& remote) {
        const base::Json answer = remote.ask(
            {{"do", "open"}, {"device", device}, {"why_no_trace", facts_.fallback}, {"is_cold", is_cold}});
        if (answer != base::Json{{"method", facts_.method}})
          throw TwinFailed(
              "the twin has disturbed the timer in its process, which can no longer trace the device");
      });
    }
    facts_.other_processes =
        std::max(local_->facts().other_processes - static_cast<int>(kTimedLanes.size()), 0);
  }

  devices::MeterFacts facts() override { return facts_; }
  void chill(Lane /*lane*/, std::span<const TensorView> /*tensors*/) override {}

  void begin() override {
    local_->begin();
    for (const Lane lane : kTimedLanes)
      in_lane(processes_, lane, [](RemoteTwin& remote) { remote.ask({{"do", "begin"}}); });
    calls_.clear();
  }

  void measure(Lane lane, const Work& work) override {
    if (std::ranges::count(kTimedLanes, lane) == 0) return local_->measure(lane, work);
    work([](const std::function<void()>& function) { function(); });
    ++calls_[lane];
  }

  devices::Batch end() override {
    devices::Batch batch = local_->end();
    for (const Lane lane : kTimedLanes) {
      devices::Batch theirs =
          in_lane(processes_, lane, [&](RemoteTwin& remote) { return remote.end_batch(calls_[lane]); });
      batch.of(lane) = std::move(theirs.of(Lane::kTwin));
      if (!theirs.stray.empty()) batch.stray = theirs.stray;
    }
    return batch;
  }

 private:
  std::unique_ptr<devices::Meter> local_;
  Processes processes_;
  devices::MeterFacts facts_;
  std::map<Lane, size_t> calls_;
};

}  // namespace

proof::Account prove(Subject& local, const Processes& processes, const passes::Places& places,
                     const proof::Meters& meters, std::span<const Argument> arguments,
                     const ProofOptions& options) {
  if (options.timing && processes.reference == nullptr)
    throw Error("to time a twin in a process of its own, give the reference one too");
  RemoteSubject subject(local, processes);
  const auto remote_meters = [&](const DeviceRef& device, const auto& allocate, const TimingOptions& timing) {
    return std::make_unique<RemoteMeter>(meters(device, allocate, timing), processes, device, timing.is_cold);
  };
  return proof::prove(subject, places, remote_meters, arguments, options);
}

}  // namespace twinproof::isolate

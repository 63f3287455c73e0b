#include "twinproof/isolation.h"

#include "api/twin_process.h"
#include "kit/isolate/twin_server.h"

namespace twinproof {
namespace {

passes::Places on_own_streams(const OpenDevices& devices) {
  return [&devices](const DeviceRef& where) -> passes::Place& {
    return devices.state().at({where.backend, where.index});
  };
}

}  // namespace

TwinProcess::TwinProcess(const std::function<int()>& fork, TwinHost& host)
    : state_(new State{{fork, [&host](base::Descriptor socket) {
                          const OpenDevices devices;
                          isolate::serve_twin(std::move(socket), host, on_own_streams(devices),
                                              devices.state().meters());
                        }}}) {}

TwinProcess::~TwinProcess() = default;

void TwinProcess::start(const TwinLimits& limits, OpenDevices& devices) {
  end();
  state_->twin.emplace(state_->nursery, limits, on_own_streams(devices));
}

void TwinProcess::end() { state_->twin.reset(); }
void TwinProcess::post(const std::string& request) { state_->started().post(request); }
std::string TwinProcess::reply() { return state_->started().reply(); }

}  // namespace twinproof

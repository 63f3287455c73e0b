// What the public TwinProcess holds.
#pragma once

#include "api/open_devices.h"
#include "kit/isolate/remote_twin.h"

namespace twinproof {

struct TwinProcess::State {
  isolate::Nursery nursery;
  std::optional<isolate::RemoteTwin> twin = {};

  isolate::RemoteTwin& started() {
    if (!twin) throw Error("the twin's process has not been started");
    return *twin;
  }
};

}  // namespace twinproof

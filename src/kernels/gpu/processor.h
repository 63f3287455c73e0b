// A module whose device is the host's own processor, as SYCL's is where there is no GPU.
#pragma once

#include "kernels/gpu/module.h"

namespace twinproof::gpu {

/// Whether open_device would give the processor. Defined in gpu/<backend>/.
bool opens_a_processor(int index);

/// Such a device runs its kernels on oneTBB's workers, which it shares with us. So no worker may wait for it:
/// if all did, nothing would run. Throws if the module has no such device.
inline bool is_a_processor(const Module& module, int index = 0) {
  return module.library().function<decltype(opens_a_processor)>("twinproof_opens_a_processor")(index);
}

}  // namespace twinproof::gpu

#pragma once

#include <string>
#include <sycl/sycl.hpp>

#include "kernels/gpu/device.h"
#include "twinproof/error.h"

namespace twinproof::gpu::oneapi {

sycl::queue& native(Stream& stream);

/// Has the driver compile a kernel for the stream's device, the first time. Throws if it chooses a subgroup
/// width that the dialect does not allow.
void check_subgroup_width(Stream& stream, const sycl::kernel_id& kernel);

/// Calls `call`, and turns SYCL's exception into ours; `action` completes "SYCL could not …".
template <class Call>
auto attempt(const char* action, Call call) {
  try {
    return call();
  } catch (const sycl::exception& error) {
    throw Error(std::string("SYCL could not ") + action + ": " + error.what());
  }
}

}  // namespace twinproof::gpu::oneapi

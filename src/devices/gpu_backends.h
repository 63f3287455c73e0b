#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace twinproof::devices {

/// Those whose devices we find and lock, and for which we have a module; in the order in which `auto` tries
/// them.
constexpr std::array kGpuBackends = {"cuda", "hip", "sycl"};

inline bool is_gpu_backend(std::string_view name) { return std::ranges::count(kGpuBackends, name) > 0; }

}  // namespace twinproof::devices

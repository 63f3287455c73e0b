// How much of the parity gate the tests run.
#pragma once

#include "devices/gpu_backends.h"
#include "kernels/parity/gate.h"
#include "support/sandbox.h"

namespace twinproof::test {

inline const Words kGatedBackends = {"cpu", "emulated32", "emulated64", "cuda", "hip", "sycl"};

/// Those that are present. "cpu" is every instruction set, so that they share the work of the reference.
inline std::vector<parity::Target> backends_named(const std::string& name) {
  std::vector<parity::Target> backends;
  for (const std::string& one : name == "cpu" ? parity::Target::usual_names() : Words{name}) {
    if (one.starts_with(name) && !backends.emplace_back(one).absent().empty()) backends.pop_back();
  }
  EXPECT_TRUE(!backends.empty() || devices::is_gpu_backend(name)) << name << " must be there";
  return backends;
}

/// A GPU gets the whole gate. The others are slow, and each gets other cases, as it does under the
/// sanitizers.
inline parity::GateSettings gate_settings(const parity::Target& backend) {
  const auto seed = static_cast<uint32_t>(backend.name().back() + (kIsSanitized ? 1000 : 0));
  if (backend.name().starts_with("cpu")) return {kIsSanitized ? 16 : 60, seed, 1};
  if (backend.name().starts_with("emulated") || backend.needs_the_workers())
    return {kIsSanitized ? 8 : 24, seed, 1};
  return {.seed = seed};
}

}  // namespace twinproof::test

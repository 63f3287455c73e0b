// `generate` writes golden data, with the same bytes from every machine and every engine.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "kit/bundle/data/engines.h"
#include "kit/bundle/tree/tree.h"

namespace twinproof::bundle {

struct Generation {
  LazyEngine engine;
  DeviceAccess access;
  /// This replaces golden outputs that another program computed. Input files are kept even so.
  bool force = false;
};

struct Generated {
  enum class Fate : uint8_t { kWritten, kUnchanged, kNeedsNone, kFailed };

  Fate fate;
  std::string note;
};

/// Writes each test's tensors, its pointer and its metadata. A test that fails is left as it was, and the
/// others go on. A run that was killed, or met a full disk, is finished by the next.
void generate(const std::vector<Test>& tests, Generation& generation, const Listener& listener,
              const base::Interrupt& interrupt,
              const std::function<void(const Test&, const Generated&)>& finished);

}  // namespace twinproof::bundle

// The leading members of the records of CUPTI's activity interface, which CUDA 12 and 13 lay out alike. A
// test holds them against the toolkit's header.
#pragma once

#include <array>
#include <cstdint>

namespace twinproof::devices::cupti {

enum Kind : uint32_t {  // NOLINT(performance-enum-size): CUPTI's size
  kCopy = 1,
  kFill = 2,
  kKernel = 10,  // Unlike kind 3, this lets kernels overlap, and adds no fences around them.
  kPeerCopy = 22,
};

constexpr uint8_t kHostToDevice = 1;
constexpr uint8_t kDeviceToHost = 2;

/// Copies and fills start alike.
struct Transfer {
  Kind kind;
  uint8_t direction;
  uint64_t bytes, start, end;
  uint32_t device, context, stream;
};

struct Kernel {
  Kind kind;
  std::array<uint32_t, 3> configuration;
  uint64_t start, end;
  uint64_t completed;  // The kernels that it launched itself had ended by then.
  uint32_t device, context, stream;
  std::array<uint32_t, 11> geometry;
  int64_t grid;
  const char* name;
};

}  // namespace twinproof::devices::cupti

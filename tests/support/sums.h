// Running metrics in process, on any backend, for their exact sums.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "kernels/video/core/kernel.h"

namespace twinproof::test {

/// A pair of Y4M files that lives as long as this object.
class TestClip {
 public:
  /// `sample(side, frame, plane, x, y)`, side 0 being the reference.
  using Samples = std::function<int(int, int, int, int, int)>;

  TestClip(const video::Format& format, int frames, const Samples& sample);
  /// The synthetic scene.
  TestClip(const video::Format& format, int frames, uint32_t seed = 1);

  std::string reference() const { return folder_.path() / "ref.y4m"; }
  std::string distorted() const { return folder_.path() / "dis.y4m"; }

 private:
  base::TemporaryFolder folder_;
};

/// "reference"; an instruction set ("avx512", "avx2", "sse4", "widest", "emu128"); "emulated32",
/// "emulated64"; or a GPU's. Returns why it cannot run here, if it cannot.
std::optional<std::string> why_absent(const std::string& backend);

/// Makes the SIMD twins use `backend`'s instruction set from now on.
void select_instruction_set(const std::string& backend);

struct NamedSum {
  int64_t frame;
  std::string name;
  video::Sum value;

  friend bool operator==(const NamedSum&, const NamedSum&) = default;
  friend std::ostream& operator<<(std::ostream& out, const NamedSum& sum) {
    return out << "frame " << sum.frame << ' ' << sum.name << " = " << sum.value;
  }
};

std::vector<NamedSum> sums_of(const TestClip& clip, const std::vector<std::string>& features,
                              const std::string& backend, int threads = 2, int stride = 1);

}  // namespace twinproof::test

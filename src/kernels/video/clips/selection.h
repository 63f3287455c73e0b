// What the user says about two clips. Index 0 is the reference and 1 the distorted clip, in every array of
// two.
#pragma once

#include <string>
#include <vector>

#include "kernels/video/io/input.h"

namespace twinproof::video {

using Inputs = std::array<std::unique_ptr<Input>, 2>;
using PairTargets = std::array<PlaneTargets, 2>;

constexpr int64_t kUsualSyncFrames = 120;
constexpr int64_t kMostSyncFrames = 3000;

/// What decodes compressed video when a CUDA card scores it.
enum class Decoding : uint8_t { kAuto, kSoftware, kGpu };

struct ClipSelection {
  std::array<std::string, 2> paths;
  std::optional<Format> raw;
  std::array<int64_t, 2> skip{};
  std::optional<int64_t> count;
  /// Both clips start again at their end, until `count` is reached, so that a short clip can be timed.
  bool loop = false;
  /// The longer clip's last frames are left out. Otherwise they are an error.
  bool shortest = false;
  /// One clip may start up to so many frames before the other, and the pictures are to show by how many.
  std::optional<int64_t> sync;
  /// This filter, such as "bicubic", scales a distorted clip of another size to the reference's. Without
  /// one, such a clip is refused.
  std::string scale;
  /// Only this part of the reference, as it is shown, is scored.
  std::optional<Rect> crop;
  /// These go over the clips' own colour tags, as Colour::state takes them.
  std::array<std::string, 2> tags;
  /// Colour tags, rotation and timestamps are ignored.
  bool as_stored = false;
  /// Y4M and raw clips are taken as libvmaf's program takes them, and `shortest` holds for all.
  bool as_libvmaf = false;
  /// The common test conditions shift the shallower of two such clips left, whatever its range.
  bool shifts_depth = false;
  Decoding decoding = Decoding::kAuto;
};

/// What the user should know of how two clips were paired. None of it is a reason to stop.
struct Remarks {
  std::vector<std::string> conversions;
  std::vector<std::string> warnings;
  /// These say which clips a GPU could have decoded, and whether it did.
  std::vector<std::string> decoders;
};

/// Returns "(ref.y4m, dis.y4m)", which ends a message about both.
inline std::string names_of(const std::array<std::unique_ptr<Input>, 2>& inputs) {
  return "(" + inputs[0]->name() + ", " + inputs[1]->name() + ")";
}

}  // namespace twinproof::video

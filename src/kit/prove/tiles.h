// Calling the reference a tile at a time, where the whole call does not fit in memory.
#pragma once

#include "kit/prove/workshop.h"

namespace twinproof::proof {

/// Tiles are cut along the first two axes, which every result must share with some arguments, as batches and
/// heads are shared. A cut is used only after two sizes of tile were seen to give the same truth.
class Tiles {
 public:
  /// `shapes` are those of the twin's results.
  Tiles(const Workshop& workshop, std::vector<Shape> shapes)
      : workshop_(workshop), shapes_(std::move(shapes)) {}

  /// Calls anything but the twin, on copies of `values` with these changes. Throws Error if no tile fits.
  Results call(const Call& call, const Values& values, const Changes& changes = {});
  /// Says how the calls are cut, if they are.
  std::optional<std::string> note() const;

 private:
  using Extents = std::array<int64_t, 2>;
  struct Cut {
    Extents tile;
    /// Whether only the first argument that shares an axis is cut along it, as for a product of square
    /// matrices.
    bool is_of_first = false;
  };

  Extents whole() const;
  Results call_tile(const Call& call, const Values& values, const Cut& cut, const Extents& start) const;
  Results call_all(const Call& call, const Values& values, const Cut& cut) const;
  bool is_sound(const Cut& cut, const Values& values) const;
  void cut_finer(const Values& values, const std::string& trouble);

  const Workshop& workshop_;
  std::vector<Shape> shapes_;
  std::optional<Cut> cut_;
};

}  // namespace twinproof::proof

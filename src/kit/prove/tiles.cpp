#include "kit/prove/tiles.h"

#include <fmt/format.h>

#include <algorithm>

namespace twinproof::proof {

Tiles::Extents Tiles::whole() const {
  Extents extents = {1, 1};
  for (size_t axis = 0; axis < extents.size() && !shapes_.empty(); ++axis) {
    const auto is_shared = [&](const Shape& shape) {
      return shape.size() > axis && shape[axis] == shapes_[0][axis];
    };
    if (shapes_[0].size() > axis && std::ranges::all_of(shapes_, is_shared)) extents[axis] = shapes_[0][axis];
  }
  return extents;
}

Results Tiles::call_tile(const Call& call, const Values& values, const Cut& cut, const Extents& start) const {
  const Extents all = whole();
  std::array<bool, 2> was_cut{};
  Values parts;
  for (const Array& array : values) {
    TensorView view = array.view;
    for (size_t axis = 0; axis < std::min(all.size(), view.shape.size()); ++axis) {
      if (view.shape[axis] != all[axis] || (cut.is_of_first && was_cut[axis])) continue;
      view = passes::slice_of(view, axis, start[axis], std::min(cut.tile[axis], all[axis] - start[axis]));
      was_cut[axis] = true;
    }
    parts.push_back(workshop_.copy(view, packed_like(view)));
  }
  Results results = workshop_.call(call, parts);
  std::vector<Shape> wanted = shapes_;
  for (Shape& shape : wanted) {
    for (size_t axis = 0; axis < all.size(); ++axis) {
      if (all[axis] > 1) shape[axis] = std::min(cut.tile[axis], all[axis] - start[axis]);
    }
  }
  if (!std::ranges::equal(results, wanted, {}, [](const Result& result) { return result.array.view.shape; }))
    throw CallFailed("its results do not shrink with its arguments", false);
  return results;
}

Results Tiles::call_all(const Call& call, const Values& values, const Cut& cut) const {
  const Extents all = whole();
  Results joined;
  for (Extents start = {0, 0}; start[0] < all[0]; start[0] += cut.tile[0]) {
    for (start[1] = 0; start[1] < all[1]; start[1] += cut.tile[1]) {
      const Results tile = call_tile(call, values, cut, start);
      for (size_t k = 0; k < tile.size(); ++k) {
        const TensorView& part = tile[k].array.view;
        if (joined.size() == k) {
          TensorView full = part;
          full.shape = shapes_[k];
          joined.push_back({tile[k].name, workshop_.subject().allocate(packed_like(full))});
        }
        TensorView to = joined[k].array.view;
        for (size_t axis = 0; axis < all.size(); ++axis) {
          if (all[axis] > 1) to = passes::slice_of(to, axis, start[axis], part.shape[axis]);
        }
        workshop_.at(part).run(passes::copying(part, to));
      }
    }
  }
  return joined;
}

bool Tiles::is_sound(const Cut& cut, const Values& values) const {
  const Extents all = whole();
  const Call truth{Call::Callee::kTruth};
  const Values wide = workshop_.copies(values, true);
  for (size_t axis = 0; axis < all.size(); ++axis) {
    if (cut.tile[axis] >= all[axis]) continue;
    // The second tile is tried, since a causal result is right in the first whatever is cut off after it.
    Cut doubled = cut;
    doubled.tile[axis] *= 2;
    Extents start = {0, 0};
    const Results larger = call_tile(truth, wide, doubled, start);
    start[axis] = cut.tile[axis];
    const Results second = call_tile(truth, wide, cut, start);
    for (size_t k = 0; k < second.size(); ++k) {
      const TensorView& part = second[k].array.view;
      const double typical = compare::profile_of(workshop_.at(part), part).typical;
      const TensorView same = passes::slice_of(larger[k].array.view, axis, start[axis], part.shape[axis]);
      if (workshop_.differing(same, part, 0x1p-36 * typical, 0x1p-36) > 0) return false;
    }
  }
  return true;
}

void Tiles::cut_finer(const Values& values, const std::string& trouble) {
  for (Extents tile = cut_ ? cut_->tile : whole(); tile != Extents{1, 1};) {
    int64_t& extent = tile[0] > 1 ? tile[0] : tile[1];
    extent = (extent + 1) / 2;
    bool is_too_large = false;
    for (const bool is_of_first : {false, true}) {
      try {
        if (!is_sound({tile, is_of_first}, values)) continue;
        cut_ = Cut{tile, is_of_first};
        return;
      } catch (const DeviceFault&) {
        throw;
      } catch (const CallFailed& failure) {
        is_too_large = is_too_large || failure.is_out_of_memory();
      }
    }
    if (!is_too_large) break;
  }
  throw Error(
      "the reference does not fit in memory, and it cannot be cut into independent tiles along the first two "
      "axes of its results; prove a smaller size, or give a truth that needs less (" +
      trouble + ")");
}

Results Tiles::call(const Call& call, const Values& values, const Changes& changes) {
  for (;;) {
    std::string trouble;
    try {
      const Values copies = workshop_.changed(values, changes, call.callee == Call::Callee::kTruth);
      return cut_ ? call_all(call, copies, *cut_) : workshop_.call(call, copies);
    } catch (const CallFailed& failure) {
      if (!failure.is_out_of_memory()) throw;
      trouble = failure.what();
    }
    cut_finer(values, trouble);
  }
}

std::optional<std::string> Tiles::note() const {
  if (!cut_) return std::nullopt;
  const Extents all = whole();
  return fmt::format(
      "the reference did not fit in memory, so it ran in {} tiles of the first axes; every value was still "
      "judged",
      numeric::ceil_div(all[0], cut_->tile[0]) * numeric::ceil_div(all[1], cut_->tile[1]));
}

}  // namespace twinproof::proof

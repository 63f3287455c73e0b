// This finds where the rejected elements lie. Every region of a few families that holds all the samples is a
// candidate. Had they fallen at random, that would happen with probability share^samples for each of the
// `choices` of regions like it; the region for which that product is least wins, if it is small.
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "kit/compare/explain/patterns.h"
#include "numeric/integer.h"

namespace twinproof::compare {
namespace {

/// There are about 25 families, so that noise gets a pattern less than once in 200 times.
constexpr double kMostChance = 2e-4;
constexpr int64_t kWidestBorder = 16;

/// A point holds the index along each axis, and then the element's number.
using Point = Shape;

struct Region {
  Pattern pattern;
  double share;
  double choices;
  std::function<bool(const Point&)> has;
};

/// Selects ends of an axis, or of each tile along it.
struct Ends {
  bool first;
  bool last;

  int count() const { return (first ? 1 : 0) + (last ? 1 : 0); }
  const char* name() const { return first && last ? "first and last" : first ? "first" : "last"; }
  int64_t distance(int64_t index, int64_t extent) const {
    return std::min(first ? index : extent, last ? extent - 1 - index : extent);
  }
};

constexpr std::array<Ends, 3> kEnds = {{{true, true}, {true, false}, {false, true}}};

double ratio(int64_t part, int64_t all) { return static_cast<double>(part) / static_cast<double>(all); }
double squared(int64_t x) { return static_cast<double>(x) * static_cast<double>(x); }

class Regions {
 public:
  Regions(const Evidence& evidence, const std::vector<Point>& points)
      : evidence_(evidence),
        points_(points),
        extents_(evidence.pair.expected().shape),
        flat_(extents_.size()) {
    extents_.push_back(evidence.pair.count());
    const std::vector<size_t> axes = evidence.pair.expected().long_axes();
    for (size_t i = 0; i < axes.size(); ++i) {
      const Shape indices = indices_along(axes[i]);
      tail(axes[i], indices);
      slices(axes[i], indices, axes.size() > 1);
      period(axes[i], indices);
      for (size_t end = i + 1; end <= std::min(i + 3, axes.size()); ++end)
        border({axes.begin() + static_cast<ptrdiff_t>(i), axes.begin() + static_cast<ptrdiff_t>(end)});
      tile_edges({axes[i]});
      if (i + 1 < axes.size()) tile_edges({axes[i], axes[i + 1]});
    }
    if (axes.size() > 1) {
      tail(flat_, indices_along(flat_));
      period(flat_, indices_along(flat_));
      block({flat_});
    }
    block(axes);
  }

  const std::optional<Region>& best() const { return best_; }

 private:
  void offer(Region region) {
    const double chance =
        static_cast<double>(points_.size()) * std::log(region.share) + std::log(region.choices);
    if (region.share > 0.85 || chance >= least_chance_) return;
    least_chance_ = chance;
    best_ = std::move(region);
  }

  Shape indices_along(size_t axis) const {
    Shape indices;
    for (const Point& point : points_) indices.push_back(point[axis]);
    std::ranges::sort(indices);
    indices.erase(std::ranges::unique(indices).begin(), indices.end());
    return indices;
  }

  std::string noun(size_t axis, int64_t count = 1) const {
    const std::string one = axis == flat_ ? "element" : index_noun(evidence_, axis);
    return count == 1 ? one : one == "index" ? "indices" : one + "s";
  }

  std::string along(size_t axis) const {
    return axis == flat_ ? " in row-major order" : of_axis(evidence_, axis);
  }

  void tail(size_t axis, const Shape& indices) {
    const int64_t extent = extents_[axis];
    for (int64_t multiple = 256; multiple >= 16; multiple /= 2) {
      const int64_t start = extent / multiple * multiple;
      if (start == 0 || indices.front() < start) continue;
      offer({{"tail", fmt::format("only the tail beyond a multiple of {}: the last {} of {} {}{}", multiple,
                                  extent - start, extent, noun(axis, extent), along(axis))},
             ratio(extent - start, extent),
             1,
             [=](const Point& at) { return at[axis] >= start; }});
    }
  }

  void slices(size_t axis, const Shape& indices, bool has_other_axes) {
    const int64_t count = std::ssize(indices);
    if (count > 3 || !has_other_axes) return;
    const int64_t extent = extents_[axis];
    const bool is_end = count == 1 && (indices[0] == 0 || indices[0] == extent - 1);
    const bool is_outer = noun(axis) == "index";
    const std::string which = is_end && !is_outer
                                  ? fmt::format("the {} {}", indices[0] == 0 ? "first" : "last", noun(axis))
                                  : fmt::format("{} {}", noun(axis, count), fmt::join(indices, ", "));
    offer({{"slice", fmt::format("only {}{}{}", is_outer && count == 1 ? "one channel or batch: " : "", which,
                                 along(axis))},
           ratio(count, extent),
           is_end ? 1.5 : std::pow(extent, count),
           [=](const Point& at) { return std::ranges::binary_search(indices, at[axis]); }});
  }

  void period(size_t axis, const Shape& indices) {
    int64_t step = 0;
    for (const int64_t index : indices) step = std::gcd(step, index - indices.front());
    const bool is_round = std::has_single_bit(static_cast<uint64_t>(step));
    if (step < 2 || (indices.size() < 3 && !is_round)) return;
    const int64_t phase = indices.front() % step;
    offer({{"periodic",
            fmt::format("only one {} in every {}{}, from {} on", noun(axis), step, along(axis), phase)},
           ratio(numeric::ceil_div(extents_[axis] - phase, step), extents_[axis]),
           4 * squared(step),
           [=](const Point& at) { return at[axis] % step == phase; }});
  }

  void border(const std::vector<size_t>& axes) {
    for (const Ends ends : kEnds) {
      const auto depth = [axes, ends, extents = extents_](const Point& at) {
        int64_t nearest = INT64_MAX;
        for (const size_t axis : axes) nearest = std::min(nearest, ends.distance(at[axis], extents[axis]));
        return nearest + 1;
      };
      int64_t width = 0;
      for (const Point& point : points_) width = std::max(width, depth(point));
      if (width > kWidestBorder) continue;
      double inside = 1;
      for (const size_t axis : axes)
        inside *= ratio(std::max<int64_t>(extents_[axis] - ends.count() * width, 0), extents_[axis]);
      const std::string where = axes.size() == 1 ? noun(axes[0], width) + along(axes[0])
                                                 : fmt::format("along axes {}", fmt::join(axes, " and "));
      offer({{"border", fmt::format("only the border: the {} {} {}", ends.name(), width, where)},
             1 - inside,
             2 * squared(width),
             [=](const Point& at) { return depth(at) <= width; }});
    }
  }

  /// Tries the edges of tiles along one axis, or of a grid of them. Their sides are powers of two.
  void tile_edges(const std::vector<size_t>& axes) {
    const size_t down = axes.front();
    const size_t across = axes.back();
    for (int64_t height = 4; height < extents_[down] && height <= 1024; height *= 2) {
      for (int64_t width = 4; width < extents_[across] && width <= 1024; width *= 2) {
        for (const Ends ends : kEnds) {
          const auto has = [=](const Point& at) {
            return ends.distance(at[down] % height, height) == 0 ||
                   ends.distance(at[across] % width, width) == 0;
          };
          if ((down == across && (width != height || ends.count() == 1)) ||
              !std::ranges::all_of(points_, has))
            continue;
          const auto inside = [&](size_t axis, int64_t side) {
            const int64_t edges = (ends.first ? numeric::ceil_div(extents_[axis], side) : 0) +
                                  (ends.last ? extents_[axis] / side : 0);
            return 1 - ratio(edges, extents_[axis]);
          };
          const std::string tiles = down == across
                                        ? fmt::format("{} of every {}{}", noun(down), height, along(down))
                                        : fmt::format("row and column of every {}×{} tile of axes {} and {}",
                                                      height, width, down, across);
          offer({{"periodic", fmt::format("only tile edges: the {} {}", ends.name(), tiles)},
                 1 - inside(down, height) * (down == across ? 1 : inside(across, width)),
                 down == across ? 8. : 64.,
                 has});
        }
      }
    }
  }

  /// Tries the box around the samples, along those axes on which it is small.
  void block(const std::vector<size_t>& axes) {
    Region region{{"block"}, 1, 4};
    std::vector<std::array<int64_t, 3>> limits;
    std::vector<std::string> ranges;
    for (const size_t axis : axes) {
      const Shape indices = indices_along(axis);
      const int64_t length = indices.back() - indices.front() + 1;
      if (ratio(length, extents_[axis]) > 0.75) continue;
      region.share *= ratio(length, extents_[axis]);
      region.choices *= squared(extents_[axis]);
      limits.push_back({static_cast<int64_t>(axis), indices.front(), indices.back()});
      ranges.push_back(fmt::format("{} {}{}{}", noun(axis, length), indices.front(),
                                   length > 1 ? fmt::format(" to {}", indices.back()) : "", along(axis)));
    }
    region.pattern.text = fmt::format("only one block: {}", fmt::join(ranges, ", "));
    region.has = [limits](const Point& at) {
      return std::ranges::all_of(
          limits, [&](const auto& limit) { return at[limit[0]] >= limit[1] && at[limit[0]] <= limit[2]; });
    };
    offer(std::move(region));
  }

  const Evidence& evidence_;
  const std::vector<Point>& points_;
  Shape extents_;
  size_t flat_;  // This axis stands for the element's number.
  std::optional<Region> best_;
  double least_chance_ = std::log(kMostChance);
};

}  // namespace

std::string index_noun(const Evidence& evidence, size_t axis) {
  const std::vector<size_t> axes = evidence.pair.expected().long_axes();
  if (axes.size() == 1) return evidence.unit;
  return axis == axes.back() ? "column" : axis == axes[axes.size() - 2] ? "row" : "index";
}

std::string of_axis(const Evidence& evidence, size_t axis) {
  if (evidence.pair.expected().shape.size() == 1) return "";
  return fmt::format(fmt::runtime(index_noun(evidence, axis) == "index" ? " of axis {}" : " (axis {})"),
                     axis);
}

std::optional<Pattern> place_pattern(const Evidence& evidence) {
  const Shape& shape = evidence.pair.expected().shape;
  const auto locate = [&](int64_t index, Point& point) {
    point.resize(shape.size() + 1);
    coordinates_of(index, shape, point);
    point.back() = index;
  };
  std::vector<Point> points;
  for (const Sample& sample : evidence.samples) locate(sample.index, points.emplace_back());
  // An element outside the region joins the samples, and may widen it. Each round finds the first such one,
  // so the last rejected one is tried beforehand, or a block would grow by one element a round.
  if (!evidence.has_all()) {
    std::vector<int64_t> last(evidence.pair.parts(), points.front().back());
    evidence.pair.for_blocks(false, [&](size_t part, const Block& block, const Totals& totals) {
      for (int i = block.length; totals.rejected > 0 && i-- > 0;) {
        if (block.outcome[i] != Block::kRejected) continue;
        last[part] = block.first + i;
        break;
      }
      return true;
    });
    locate(std::ranges::max(last), points.emplace_back());
  }
  for (int attempt = 0; attempt < 8; ++attempt) {
    const std::optional<Region> region = Regions(evidence, points).best();
    if (!region) break;
    const auto outside =
        evidence.has_all() ? std::nullopt : evidence.pair.find_rejected([&](const Block& block, int i) {
          thread_local Point point;
          locate(block.first + i, point);
          return !region->has(point);
        });
    if (!outside) return region->pattern;
    locate(*outside, points.emplace_back());
  }
  return std::nullopt;
}

}  // namespace twinproof::compare

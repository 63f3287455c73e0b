#include "kernels/modules/ffmpeg/syntax/hevc_residual.h"

namespace twinproof::ffmpeg::syntax::hevc {
namespace {

/// Places in a square, as 8y + x.
using Order = std::array<uint8_t, 64>;

constexpr Order order_of(int scan, int side) {
  Order order{};
  for (int i = 0, line = 0; i < side * side; ++line) {
    for (int k = 0; k < side; ++k) {
      const int x = scan == kDown ? line : k;
      const int y = scan == kDiagonal ? line - k : scan == kAcross ? line : k;
      if (y >= 0 && y < side) order[i++] = static_cast<uint8_t>(8 * y + x);
    }
  }
  return order;
}

/// By scan, and by the logarithm of the side.
constexpr auto kOrders = [] {
  std::array<std::array<Order, 4>, 3> orders{};
  for (int i = 0; i < 12; ++i) orders[i / 4][i % 4] = order_of(i / 4, 1 << i % 4);
  return orders;
}();

/// A block is coded in groups of 4×4 coefficients, from the last to the first.
class ResidualParser {
 public:
  ResidualParser(Cabac& cabac, Contexts& contexts, const TransformBlock& block)
      : cabac_(cabac), contexts_(contexts), block_(block), places_(kOrders[block.scan][2]) {}

  void parse() {
    const std::array prefixes = {last_prefix(kLastX), last_prefix(kLastY)};
    std::array last = {with_suffix(prefixes[0]), with_suffix(prefixes[1])};
    if (block_.scan == kDown) std::swap(last[0], last[1]);
    const Order& groups = kOrders[block_.scan][block_.log_size - 2];
    const auto index_in = [](const Order& order, int x, int y) {
      return static_cast<int>(std::ranges::find(order, 8 * y + x) - order.begin());
    };
    const int last_group = index_in(groups, last[0] / 4, last[1] / 4);
    uint64_t coded = 0;
    for (int i = last_group; i >= 0; --i) {
      const int place = groups[i];
      const int around = static_cast<int>((place % 8 < 7 ? coded >> (place + 1) & 1 : 0) +
                                          (place < 56 ? coded >> (place + 8) & 1 : 0) * 2);
      const bool is_optional = i > 0 && i < last_group;
      if (is_optional && bin(kHasGroup + std::min(around, 1) + (block_.is_chroma ? 2 : 0)) == 0) continue;
      coded |= uint64_t{1} << place;
      const int end = i == last_group ? index_in(places_, last[0] % 4, last[1] % 4) : 16;
      uint32_t significant = i == last_group ? 1U << end : 0;
      for (int n = end - 1; n >= 0; --n) {
        const bool is_implied = n == 0 && is_optional && significant == 0;
        significant |= (is_implied ? 1 : bin(kIsSignificant + significance_context(i, places_[n], around)))
                       << n;
      }
      if (significant != 0) levels(significant, i == 0);
    }
  }

 private:
  int bin(int context) { return cabac_.bin(contexts_[context]); }

  int last_prefix(int element) {
    const int log = block_.log_size;
    const int first = element + (block_.is_chroma ? 15 : 3 * (log - 2) + (log - 1) / 4);
    const int shift = block_.is_chroma ? log - 2 : (log + 1) / 4;
    int prefix = 0;
    while (prefix < 2 * log - 1 && bin(first + (prefix >> shift)) != 0) ++prefix;
    return prefix;
  }

  int with_suffix(int prefix) {
    return prefix < 4 ? prefix : ((2 + prefix % 2) << (prefix / 2 - 1)) + cabac_.bypass(prefix / 2 - 1);
  }

  /// `around` has a bit for a coded group to the right, and one for one below.
  int significance_context(int group, int place, int around) const {
    constexpr std::array kInSmallest = {0, 1, 4, 5, 2, 3, 4, 5, 6, 6, 8, 8, 7, 7, 8, 8};
    const int x = place % 8;
    const int y = place / 8;
    const int first = block_.is_chroma ? 27 : 0;
    if (block_.log_size == 2) return first + kInSmallest[4 * y + x];
    if (group == 0 && place == 0) return first;
    const int near = around == 0   ? (x + y == 0  ? 2
                                      : x + y < 3 ? 1
                                                  : 0)
                     : around == 3 ? 2
                                   : std::max(2 - (around == 1 ? y : x), 0);
    if (block_.is_chroma) return first + near + (block_.log_size == 3 ? 9 : 12);
    return near + (group > 0 ? 3 : 0) + (block_.log_size > 3 ? 21 : block_.scan == kDiagonal ? 9 : 15);
  }

  void levels(uint32_t significant, bool is_first_group) {
    const int count = std::popcount(significant);
    const int set = (block_.is_chroma ? 4 : is_first_group ? 0 : 2) + (had_larger_ ? 1 : 0);
    std::array<int, 16> known{};  // beyond 1
    int first_larger = -1;
    for (int i = 0; i < std::min(count, 8); ++i) {
      known[i] = bin(kIsAboveOne + 4 * set + (first_larger >= 0 ? 0 : std::min(i + 1, 3)));
      if (known[i] != 0 && first_larger < 0) first_larger = i;
    }
    had_larger_ = first_larger >= 0;
    if (had_larger_) known[first_larger] += bin(kIsAboveTwo + set);
    const int span = 31 - std::countl_zero(significant) - std::countr_zero(significant);
    cabac_.bypass(block_.may_hide_signs && span > 3 ? count - 1 : count);
    for (int i = 0, rice = 0; i < count; ++i) {
      if (known[i] != (i >= 8 ? 0 : i == first_larger ? 2 : 1)) continue;
      const int prefix = cabac_.unary(4);
      const int level =
          1 + known[i] + (prefix << rice) + (prefix < 4 ? cabac_.bypass(rice) : cabac_.golomb(rice + 1));
      expect(level <= 32768);
      if (level > 3 << rice) rice = std::min(rice + 1, 4);
    }
  }

  Cabac& cabac_;
  Contexts& contexts_;
  const TransformBlock& block_;
  const Order& places_;
  bool had_larger_ = false;
};

}  // namespace

void skip_coefficients(Cabac& cabac, Contexts& contexts, const TransformBlock& block) {
  ResidualParser(cabac, contexts, block).parse();
}

}  // namespace twinproof::ffmpeg::syntax::hevc

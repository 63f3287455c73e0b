// Progressive 4:2:0 H.264 with CABAC, by sections 7.3.3 to 7.3.5 and 9.3 of the standard. The numbers in
// calls of `bin` are its ctxIdx.
#include <optional>
#include <utility>

#include "kernels/modules/ffmpeg/syntax/h264_contexts.h"
#include "kernels/modules/ffmpeg/syntax/slices.h"

namespace twinproof::ffmpeg::syntax::h264 {
namespace {

enum SliceType : uint8_t { kP, kB, kI };

struct SliceHeader {
  int first = 0;
  int type = kI;
  int parameter_set = 0;
  std::array<int, 2> references{};
  int context_table = 0;
  int quantiser = 0;
};

void skip_weights(Bits& bits, const SliceHeader& header) {
  for (int i = 0; i < 2; ++i) bits.number(7);
  for (int i = 0; i < header.references[0] + header.references[1]; ++i) {
    for (const int numbers : {2, 4}) {
      for (int k = bits.flag() ? numbers : 0; k > 0; --k) bits.number();
    }
  }
}

void skip_marking(Bits& bits) {
  constexpr std::array kOperands = {0, 1, 1, 2, 1, 0, 1};
  for (int operation = bits.flag() ? bits.number(6) : 0; operation != 0; operation = bits.number(6)) {
    for (int k = 0; k < kOperands[operation]; ++k) bits.number();
  }
}

void read_references(Bits& bits, const VdpPictureInfoH264& picture, SliceHeader& header) {
  const int lists = header.type == kB ? 2 : 1;
  if (header.type == kB) bits.skip(1);
  const bool overrides = bits.flag();
  const std::array<int, 2> usual = {picture.num_ref_idx_l0_active_minus1,
                                    picture.num_ref_idx_l1_active_minus1};
  for (int list = 0; list < lists; ++list)
    header.references[list] = 1 + (overrides ? bits.number(15) : usual[list]);
  for (int list = 0; list < lists; ++list) {
    for (const bool is_modified = bits.flag(); is_modified && bits.number(3) != 3;) bits.number();
  }
  if (header.type == kP ? picture.weighted_pred_flag != 0 : picture.weighted_bipred_idc == 1)
    skip_weights(bits, header);
}

SliceHeader read_header(Bits& bits, const VdpPictureInfoH264& picture) {
  const bool is_reference = bits.read(3) != 0;
  const bool is_idr = bits.read(5) == 5;
  SliceHeader header{.first = bits.number(), .type = bits.number(9) % 5, .parameter_set = bits.number()};
  expect(header.type <= kI);
  bits.skip(picture.log2_max_frame_num_minus4 + 4);
  if (is_idr) bits.number();
  if (picture.pic_order_cnt_type == 0) bits.skip(picture.log2_max_pic_order_cnt_lsb_minus4 + 4);
  const bool has_deltas = picture.pic_order_cnt_type == 1 && picture.delta_pic_order_always_zero_flag == 0;
  if (has_deltas) bits.number();
  if ((has_deltas || picture.pic_order_cnt_type == 0) && picture.pic_order_present_flag != 0) bits.number();
  if (picture.redundant_pic_cnt_present_flag != 0) bits.number(0);
  if (header.type != kI) read_references(bits, picture, header);
  if (is_reference) is_idr ? bits.skip(2) : skip_marking(bits);
  if (header.type != kI) header.context_table = 1 + bits.number(2);
  header.quantiser = 26 + picture.pic_init_qp_minus26 + bits.signed_number();
  if (picture.deblocking_filter_control_present_flag != 0 && bits.number(2) != 1) {
    for (int i = 0; i < 2; ++i) bits.number(12);
  }
  return header;
}

/// What a macroblock's neighbours need of it. Its grids have an entry for each 4×4 block of luma, by rows.
struct Macroblock {
  static constexpr uint8_t kDc = 2;
  static constexpr int kLumaDc = 16;  // These two are places in `coded`, and the chroma's blocks follow.
  static constexpr int kChromaAc = 19;

  bool is_available = false;
  bool is_skipped = false;
  bool is_direct = false;
  bool is_intra = false;
  bool has_own_modes = false;
  bool has_large_transform = false;
  bool has_chroma_mode = false;
  uint8_t luma_pattern = 15;
  uint8_t chroma_pattern = 0;
  uint32_t coded = 0;
  std::array<uint16_t, 2> has_later_reference{};
  std::array<uint8_t, 16> modes{};
  std::array<std::array<uint8_t, 16>, 4> differences{};  // by list and component
};

/// A part of a macroblock in 4×4 blocks, and the lists that it is predicted from, as bits.
struct Partition {
  int x, y, width, height, lists;
};

class SliceParser {
 public:
  SliceParser(Bits& bits, const VdpPictureInfoH264& picture, const SliceHeader& header, int width)
      : bits_(bits), cabac_(bits), picture_(picture), header_(header), row_(width) {
    for (size_t i = 0; i < kContexts; ++i) {
      const int8_t* pair = kContextValues[header.context_table][i];
      contexts_[i < kFirstGap ? i : i + kGap] = initial_context(pair[0], pair[1], header.quantiser);
    }
  }

  /// Returns the address after the last macroblock.
  int parse(int total) {
    cabac_.start();
    const Macroblock none;
    for (size_t address = header_.first, x = address % row_.size();; x = x + 1 == row_.size() ? 0 : x + 1) {
      expect(std::cmp_less(address++, total));
      left_ = x > 0 ? &row_[x - 1] : &none;
      up_ = &row_[x];
      if (header_.type == kI ||
          !flag((header_.type == kP ? 11 : 24) + neighbours([](auto& m) { return !m.is_skipped; }))) {
        now_ = {.is_available = true, .luma_pattern = 0};
        macroblock();
        row_[x] = now_;
      } else {
        has_changed_quantiser_ = false;
        if (!row_[x].is_skipped)
          row_[x] = {.is_available = true, .is_skipped = true, .is_direct = true, .luma_pattern = 0};
      }
      if (!cabac_.ends()) continue;
      expect(bits_.is_in_last_byte());
      return static_cast<int>(address);
    }
  }

 private:
  struct Block {
    const Macroblock* owner;
    int index;
  };

  int bin(int context) { return cabac_.bin(contexts_[context]); }
  bool flag(int context) { return bin(context) != 0; }

  template <class Test>
  int neighbours(Test test) const {
    return (left_->is_available && test(*left_) ? 1 : 0) + (up_->is_available && test(*up_) ? 1 : 0);
  }

  /// The blocks to the left of and above one in a grid of that side.
  std::array<Block, 2> beside(int x, int y, int side = 4) const {
    return {Block{x > 0 ? &now_ : left_, y * side + (x + side - 1) % side},
            Block{y > 0 ? &now_ : up_, (y + side - 1) % side * side + x}};
  }

  void macroblock() {
    const bool followed_change = std::exchange(has_changed_quantiser_, false);
    const std::optional<int> inter = header_.type == kI   ? std::nullopt
                                     : header_.type == kP ? type_in_p()
                                                          : type_in_b();
    bool may_be_large = picture_.transform_8x8_mode_flag != 0;
    if (inter) {
      may_be_large = predict(*inter) && may_be_large;
    } else if (!intra(may_be_large)) {
      return;
    }
    const bool is_whole = now_.is_intra && !now_.has_own_modes;
    if (!is_whole) read_pattern();
    if (inter && may_be_large && now_.luma_pattern != 0) read_transform_size();
    if (!is_whole && now_.luma_pattern == 0 && now_.chroma_pattern == 0) return;
    int change = 0;
    while (flag(change == 0 ? 60 + (followed_change ? 1 : 0) : change == 1 ? 62 : 63)) expect(++change <= 52);
    has_changed_quantiser_ = change != 0;
    residual(is_whole);
  }

  /// These two return mb_type, or nothing for an intra one.
  std::optional<int> type_in_p() {
    if (flag(14)) return std::nullopt;
    return flag(15) ? 2 - bin(17) : 3 * bin(16);
  }

  std::optional<int> type_in_b() {
    if (!flag(27 + neighbours([](auto& m) { return !m.is_direct; }))) return 0;
    if (!flag(30)) return 1 + bin(32);
    int code = bin(31);
    for (int i = 0; i < 3; ++i) code = 2 * code + bin(32);
    if (code == 13) return std::nullopt;
    return code < 8 ? code + 3 : code == 14 ? 11 : code == 15 ? 22 : 2 * code + bin(32) - 4;
  }

  void read_transform_size() {
    now_.has_large_transform = flag(399 + neighbours([](auto& m) { return m.has_large_transform; }));
  }

  bool can_predict_from(const Macroblock& other) const {
    return other.is_available && (other.is_intra || picture_.constrained_intra_pred_flag == 0);
  }

  /// Returns false for raw samples.
  bool intra(bool may_be_large) {
    now_.is_intra = true;
    const bool is_prefixed = header_.type != kI;
    const int base = header_.type == kP ? 17 : header_.type == kB ? 32 : 3;
    now_.has_own_modes =
        !flag(base + (is_prefixed ? 0 : neighbours([](auto& m) { return !m.has_own_modes; })));
    if (now_.has_own_modes) {
      if (may_be_large) read_transform_size();
      read_modes();
    } else if (cabac_.ends()) {
      bits_.align();
      bits_.skip(size_t{384} * 8);
      cabac_.start();
      now_.luma_pattern = 15;
      now_.chroma_pattern = 2;
      now_.coded = ~0U;
      return false;
    } else {
      const std::array contexts = is_prefixed ? std::array{1, 2, 2, 3, 3} : std::array{3, 4, 5, 6, 7};
      now_.luma_pattern = 15 * bin(base + contexts[0]);
      now_.chroma_pattern = flag(base + contexts[1]) ? 1 + bin(base + contexts[2]) : 0;
      const int high = bin(base + contexts[3]);
      const int mode = 2 * high + bin(base + contexts[4]);
      expect((mode % 2 == 0 || can_predict_from(*left_)) && (mode % 3 != 0 || can_predict_from(*up_)));
    }
    int mode = bin(64 + neighbours([](auto& m) { return m.has_chroma_mode; }));
    while (mode > 0 && mode < 3 && flag(67)) ++mode;
    expect((mode % 2 == 0 || can_predict_from(*left_)) && (mode < 2 || can_predict_from(*up_)));
    now_.has_chroma_mode = mode != 0;
    return true;
  }

  static int x_of(int block) { return (block & 1) + (block >> 1 & 2); }
  static int y_of(int block) { return (block >> 1 & 1) + (block >> 2 & 2); }

  void read_modes() {
    constexpr std::array<int, 2> kModesThatRead = {0b101110010, 0b011111001};  // to the left, and above
    const int side = now_.has_large_transform ? 2 : 1;
    for (int block = 0; block < 16; block += side * side) {
      const std::array<Block, 2> others = beside(x_of(block), y_of(block));
      const auto mode_of = [](const Block& b) {
        return b.owner->has_own_modes ? b.owner->modes[b.index] : Macroblock::kDc;
      };
      const bool has_both = can_predict_from(*others[0].owner) && can_predict_from(*others[1].owner);
      int mode = has_both ? std::min(mode_of(others[0]), mode_of(others[1])) : Macroblock::kDc;
      if (!flag(68)) {
        int other = 0;
        for (int i = 0; i < 3; ++i) other += bin(69) << i;
        mode = other < mode ? other : other + 1;
      }
      for (size_t i = 0; i < 2; ++i)
        expect((kModesThatRead[i] >> mode & 1) == 0 || can_predict_from(*others[i].owner));
      fill(now_.modes, {x_of(block), y_of(block), side, side}, mode);
    }
  }

  static void fill(std::array<uint8_t, 16>& grid, const Partition& part, int value) {
    for (int y = part.y; y < part.y + part.height; ++y) std::fill_n(&grid[4 * y + part.x], part.width, value);
  }

  /// Returns the size and the lists of the parts of a quarter. A direct one has no list.
  Partition sub_type() {
    if (header_.type == kP)
      return flag(21)    ? Partition{0, 0, 2, 2, 1}
             : !flag(22) ? Partition{0, 0, 2, 1, 1}
                         : Partition{0, 0, 1, 1 + bin(23), 1};
    constexpr std::array<Partition, 13> kTypes = {{{0, 0, 2, 2, 0},
                                                   {0, 0, 2, 2, 1},
                                                   {0, 0, 2, 2, 2},
                                                   {0, 0, 2, 2, 3},
                                                   {0, 0, 2, 1, 1},
                                                   {0, 0, 1, 2, 1},
                                                   {0, 0, 2, 1, 2},
                                                   {0, 0, 1, 2, 2},
                                                   {0, 0, 2, 1, 3},
                                                   {0, 0, 1, 2, 3},
                                                   {0, 0, 1, 1, 1},
                                                   {0, 0, 1, 1, 2},
                                                   {0, 0, 1, 1, 3}}};
    if (!flag(36)) return kTypes[0];
    if (!flag(37)) return kTypes[1 + bin(39)];
    const bool is_late = flag(38);
    if (is_late && flag(39)) return kTypes[11 + bin(39)];
    const int high = bin(39);
    return kTypes[(is_late ? 7 : 3) + 2 * high + bin(39)];
  }

  /// Returns whether the partitions allow the large transform.
  bool predict(int type) {
    constexpr std::array<std::array<int, 2>, 9> kListsOfHalves = {
        {{1, 1}, {2, 2}, {1, 2}, {2, 1}, {1, 3}, {2, 3}, {3, 1}, {3, 2}, {3, 3}}};
    const bool is_b = header_.type == kB;
    now_.is_direct = is_b && type == 0;
    if (now_.is_direct) return picture_.direct_8x8_inference_flag != 0;
    std::array<Partition, 4> parts{};
    std::array<Partition, 4> pieces{};
    bool may_be_large = true;
    if (type == (is_b ? 22 : 3)) {
      for (int i = 0; i < 4; ++i) {
        pieces[i] = sub_type();
        parts[i] = {i % 2 * 2, i / 2 * 2, 2, 2, pieces[i].lists};
        may_be_large &= pieces[i].lists == 0 ? picture_.direct_8x8_inference_flag != 0
                                             : pieces[i].width * pieces[i].height == 4;
      }
    } else if (type < (is_b ? 4 : 1)) {
      pieces[0] = parts[0] = {0, 0, 4, 4, is_b ? type : 1};
    } else {
      for (int i = 0; i < 2; ++i) {
        const int lists = is_b ? kListsOfHalves[(type - 4) / 2][i] : 1;
        pieces[i] = parts[i] =
            type % 2 == (is_b ? 0 : 1) ? Partition{0, 2 * i, 4, 2, lists} : Partition{2 * i, 0, 2, 4, lists};
      }
    }
    for (int i = 0; i < 8; ++i) {
      if ((parts[i % 4].lists >> i / 4 & 1) != 0) read_reference(parts[i % 4], i / 4);
    }
    for (int i = 0; i < 8; ++i) {
      if ((parts[i % 4].lists >> i / 4 & 1) != 0) read_vectors(parts[i % 4], pieces[i % 4], i / 4);
    }
    return may_be_large;
  }

  void read_reference(const Partition& part, int list) {
    if (header_.references[list] == 1) return;
    const auto [a, b] = beside(part.x, part.y);
    const int context = (a.owner->has_later_reference[list] >> a.index & 1) +
                        2 * (b.owner->has_later_reference[list] >> b.index & 1);
    int index = 0;
    while (flag(index == 0 ? 54 + context : index == 1 ? 58 : 59)) expect(++index < header_.references[list]);
    for (int y = part.y; y < part.y + part.height && index > 0; ++y)
      now_.has_later_reference[list] |= ((1 << part.width) - 1) << (4 * y + part.x);
  }

  void read_vectors(const Partition& part, Partition piece, int list) {
    for (piece.y = part.y; piece.y < part.y + part.height; piece.y += piece.height) {
      for (piece.x = part.x; piece.x < part.x + part.width; piece.x += piece.width) {
        for (int component = 0; component < 2; ++component) read_difference(piece, 2 * list + component);
      }
    }
  }

  void read_difference(const Partition& piece, int grid) {
    const auto [a, b] = beside(piece.x, piece.y);
    const int around = a.owner->differences[grid][a.index] + b.owner->differences[grid][b.index];
    const int base = grid % 2 == 0 ? 40 : 47;
    if (!flag(base + (around < 3 ? 0 : around <= 32 ? 1 : 2))) return;
    int size = 1;
    while (size < 9 && flag(base + std::min(size + 2, 6))) ++size;
    if (size == 9) size += cabac_.golomb(3);
    cabac_.bypass();
    fill(now_.differences[grid], piece, std::min(size, 255));
  }

  void read_pattern() {
    for (int i = 0; i < 4; ++i) {
      const auto [a, b] = beside(i % 2, i / 2, 2);
      now_.luma_pattern |=
          bin(76 - (a.owner->luma_pattern >> a.index & 1) - 2 * (b.owner->luma_pattern >> b.index & 1)) << i;
    }
    for (int level = 0; level < 2 && now_.chroma_pattern == level; ++level)
      now_.chroma_pattern += bin(77 + 4 * level + (left_->chroma_pattern > level ? 1 : 0) +
                                 (up_->chroma_pattern > level ? 2 : 0));
  }

  /// The categories are the standard's ctxBlockCat.
  void residual(bool is_whole) {
    if (is_whole) coded_block(0, Macroblock::kLumaDc, 0, 0, 1);
    for (int block = 0; block < 16; ++block) {
      if ((now_.luma_pattern >> block / 4 & 1) == 0) continue;
      if (!now_.has_large_transform) {
        coded_block(is_whole ? 1 : 2, 0, x_of(block), y_of(block), 4);
      } else if (block % 4 == 0) {
        coefficients(5);
        now_.coded |= 0x33U << (4 * y_of(block) + x_of(block));
      }
    }
    for (int plane = 0; plane < 2 && now_.chroma_pattern > 0; ++plane)
      coded_block(3, Macroblock::kLumaDc + 1 + plane, 0, 0, 1);
    for (int i = 0; i < 8 && now_.chroma_pattern > 1; ++i)
      coded_block(4, Macroblock::kChromaAc + i / 4 * 4, i % 2, i / 2 % 2, 2);
  }

  /// The block is at (x, y) of a grid whose bits in Macroblock::coded start at `first`.
  void coded_block(int category, int first, int x, int y, int side) {
    const auto was_coded = [&](const Block& b) {
      return b.owner->is_available ? static_cast<int>(b.owner->coded >> (first + b.index) & 1)
             : now_.is_intra       ? 1
                                   : 0;
    };
    const auto [a, b] = beside(x, y, side);
    if (!flag(85 + 4 * category + was_coded(a) + 2 * was_coded(b))) return;
    now_.coded |= 1U << (first + y * side + x);
    coefficients(category);
  }

  void coefficients(int category) {
    constexpr std::array kCounts = {16, 15, 16, 4, 15, 64};
    constexpr std::array kMaps = {0, 15, 29, 44, 47};
    constexpr std::array kLevels = {227, 237, 247, 257, 266, 426};
    const bool is_large = category == 5;
    int count = 1;
    for (int i = 0; i < kCounts[category] - 1; ++i) {
      if (!flag(is_large ? 402 + kLargeSignificance[i] : 105 + kMaps[category] + i)) continue;
      if (flag(is_large ? 417 + kLargeLast[i] : 166 + kMaps[category] + i)) break;
      ++count;
    }
    for (int ones = 0, larger = 0; ones + larger < count; cabac_.bypass()) {
      if (!flag(kLevels[category] + (larger > 0 ? 0 : std::min(ones + 1, 4)))) {
        ++ones;
        continue;
      }
      const int context = kLevels[category] + 5 + std::min(larger++, category == 3 ? 3 : 4);
      int level = 1;
      while (level < 14 && flag(context)) ++level;
      if (level == 14) cabac_.golomb(0);
    }
  }

  Bits& bits_;
  Cabac cabac_;
  const VdpPictureInfoH264& picture_;
  const SliceHeader& header_;
  std::array<Context, kContexts + kGap> contexts_{};
  /// Each column's last macroblock in this slice.
  std::vector<Macroblock> row_;
  Macroblock now_;
  const Macroblock* left_ = nullptr;
  const Macroblock* up_ = nullptr;
  bool has_changed_quantiser_ = false;
};

}  // namespace
}  // namespace twinproof::ffmpeg::syntax::h264

namespace twinproof::ffmpeg::syntax {

void check_h264(const VdpPictureInfoH264& picture, video::Size coded_size, const Slices& slices) {
  if (picture.frame_mbs_only_flag == 0) throw Error("it is interlaced");
  if (picture.entropy_coding_mode_flag == 0) throw Error("only software finds damage in CAVLC");
  const int width = numeric::ceil_div(coded_size.width, 16);
  const int total = width * numeric::ceil_div(coded_size.height, 16);
  int next = 0;
  for (std::optional<int> parameter_set; const std::span<const uint8_t> slice : slices) {
    Bits bits(slice);
    const h264::SliceHeader header = h264::read_header(bits, picture);
    expect(header.first == next &&
           std::exchange(parameter_set, header.parameter_set).value_or(header.parameter_set) ==
               header.parameter_set);
    next = h264::SliceParser(bits, picture, header, width).parse(total);
  }
  expect(next == total);
}

}  // namespace twinproof::ffmpeg::syntax

// HEVC's Main profiles without tiles, by sections 7.3.8 and 9.3 of the standard.
#include <optional>
#include <utility>

#include "kernels/modules/ffmpeg/syntax/hevc_header.h"
#include "kernels/modules/ffmpeg/syntax/hevc_residual.h"

namespace twinproof::ffmpeg::syntax::hevc {
namespace {

enum Mode : uint8_t { kPlanar = 0, kDc = 1, kHorizontal = 10, kVertical = 26, kLastMode = 34 };

struct Square {
  int x, y, log_size;

  int size() const { return 1 << log_size; }
  Square quarter(int i) const { return {x + i % 2 * size() / 2, y + i / 2 * size() / 2, log_size - 1}; }
};

struct Geometry {
  video::Size size;
  int least_log, tree_log, across, total;

  explicit Geometry(const VdpPictureInfoHEVC& picture)
      : size{static_cast<int>(picture.pic_width_in_luma_samples),
             static_cast<int>(picture.pic_height_in_luma_samples)},
        least_log(picture.log2_min_luma_coding_block_size_minus3 + 3),
        tree_log(least_log + picture.log2_diff_max_min_luma_coding_block_size),
        across(numeric::ceil_div(size.width, 1 << tree_log)),
        total(across * numeric::ceil_div(size.height, 1 << tree_log)) {}
};

class SliceParser {
 public:
  SliceParser(Bits& bits, const VdpPictureInfoHEVC& picture, const Geometry& geometry,
              const SliceHeader& header)
      : bits_(bits),
        cabac_(bits),
        picture_(picture),
        geometry_(geometry),
        header_(header),
        contexts_(initial_contexts(header.context_table, header.quantiser)),
        above_(geometry.across << (geometry.tree_log - 2)) {}

  /// Returns the address after the last tree block.
  int parse() {
    const int across = geometry_.across;
    const Contexts fresh = contexts_;
    Contexts of_next_row = fresh;
    size_t rows = 0;
    size_t row_start = start();
    for (int address = header_.first;;) {
      expect(address < geometry_.total);
      const int x = address % across;
      if (x == 0) left_.fill({});
      const bool has_offsets = header_.has_offsets[0] || header_.has_offsets[1];
      const auto merges_with = [&](int neighbour) {
        return neighbour >= header_.first && flag(kMergesOffsets);
      };
      if (has_offsets && (x == 0 || !merges_with(address - 1)) && !merges_with(address - across)) offsets();
      tree({x << geometry_.tree_log, address / across << geometry_.tree_log, geometry_.tree_log});
      if (x == 1) of_next_row = contexts_;
      ++address;
      if (cabac_.ends()) {
        expect(bits_.is_in_last_byte() && rows == header_.row_bytes.size());
        return address;
      }
      if (picture_.entropy_coding_sync_enabled_flag == 0 || x + 1 < across) continue;
      expect(cabac_.ends() && rows < header_.row_bytes.size());
      row_start += header_.row_bytes[rows++];
      expect(start() == row_start);
      contexts_ = std::exchange(of_next_row, fresh);
    }
  }

 private:
  /// What the last coding unit of this slice in a column, or in a row, of 4×4 blocks has left there.
  struct Trace {
    uint8_t depth = 0;
    bool is_skipped = false;
    uint8_t mode = kDc;
  };

  struct Unit {
    Square square;
    bool is_lossless = false;
    bool is_intra = false;
    bool is_divided = false;
    std::array<int, 4> modes{};
    int chroma_mode = 0;
  };

  size_t start() {
    bits_.align();
    const size_t position = bits_.stored_position();
    cabac_.start();
    return position;
  }

  bool flag(int context) { return cabac_.bin(contexts_[context]) != 0; }
  Trace& left_of(const Square& s) { return left_[s.y / 4 % left_.size()]; }
  Trace& above(const Square& s) { return above_[s.x / 4]; }

  void leave(const Square& s, Trace trace) {
    std::fill_n(&left_of(s), s.size() / 4, trace);
    std::fill_n(&above(s), s.size() / 4, trace);
  }

  void offsets() {
    enum Kind : uint8_t { kNone, kBand, kEdge };
    for (int plane = 0, kind = kNone; plane < 3; ++plane) {
      if (!header_.has_offsets[plane > 0 ? 1 : 0]) continue;
      if (plane < 2) kind = flag(kOffsetType) ? kBand + cabac_.bypass() : kNone;
      if (kind == kNone) continue;
      const int depth = 8 + (plane == 0 ? picture_.bit_depth_luma_minus8 : picture_.bit_depth_chroma_minus8);
      int signs = 0;
      for (int i = 0; i < 4; ++i) signs += std::min(cabac_.unary((1 << (std::min(depth, 10) - 5)) - 1), 1);
      cabac_.bypass(kind == kBand ? signs + 5 : plane < 2 ? 2 : 0);
    }
  }

  void tree(const Square& s) {
    const int depth = geometry_.tree_log - s.log_size;
    const bool is_inside = s.x + s.size() <= geometry_.size.width && s.y + s.size() <= geometry_.size.height;
    const bool splits = s.log_size > geometry_.least_log &&
                        (!is_inside || flag(kSplitsUnit + (left_of(s).depth > depth ? 1 : 0) +
                                            (above(s).depth > depth ? 1 : 0)));
    if (depth <= picture_.diff_cu_qp_delta_depth)
      may_change_quantiser_ = picture_.cu_qp_delta_enabled_flag != 0;
    if (!splits) return unit(s, static_cast<uint8_t>(depth));
    for (int i = 0; i < 4; ++i) {
      if (const Square q = s.quarter(i); q.x < geometry_.size.width && q.y < geometry_.size.height) tree(q);
    }
  }

  void unit(const Square& s, uint8_t depth) {
    Unit u{.square = s, .is_lossless = picture_.transquant_bypass_enabled_flag != 0 && flag(kIsLossless)};
    const bool is_skipped = header_.type != kI && flag(kIsSkipped + (left_of(s).is_skipped ? 1 : 0) +
                                                       (above(s).is_skipped ? 1 : 0));
    u.is_intra = header_.type == kI || (!is_skipped && flag(kIsIntra));
    if (!u.is_intra) leave(s, {depth, is_skipped});
    if (is_skipped) return merge_index();
    if (u.is_intra ? intra(u, depth) : inter(u, depth)) transform_tree(u, s, 0, {true, true}, 0);
  }

  /// This and `inter` return whether a residual follows.
  bool intra(Unit& u, uint8_t depth) {
    const Square& s = u.square;
    u.is_divided = s.log_size == geometry_.least_log && !flag(kPartition);
    const int above_raw = s.log_size - 3 - picture_.log2_min_pcm_luma_coding_block_size_minus3;
    if (!u.is_divided && picture_.pcm_enabled_flag != 0 && above_raw >= 0 &&
        above_raw <= picture_.log2_diff_max_min_pcm_luma_coding_block_size && cabac_.ends()) {
      const size_t bits_of_two =
          2 * picture_.pcm_sample_bit_depth_luma_minus1 + picture_.pcm_sample_bit_depth_chroma_minus1 + 3;
      bits_.align();
      bits_.skip(bits_of_two << (2 * s.log_size - 1));
      cabac_.start();
      leave(s, {depth});
      return false;
    }
    const int parts = u.is_divided ? 4 : 1;
    std::array<bool, 4> is_likely{};
    for (int i = 0; i < parts; ++i) is_likely[i] = flag(kHasLikelyMode);
    for (int i = 0; i < parts; ++i) {
      const Square part = u.is_divided ? s.quarter(i) : s;
      u.modes[i] = luma_mode(part, is_likely[i]);
      leave(part, {depth, false, static_cast<uint8_t>(u.modes[i])});
    }
    u.chroma_mode = u.modes[0];
    if (flag(kChromaMode)) {
      const int named = std::array{kPlanar, kVertical, kHorizontal, kDc}[cabac_.bypass(2)];
      u.chroma_mode = named == u.modes[0] ? int{kLastMode} : named;
    }
    return true;
  }

  /// The mode decides in which order a small block's coefficients come.
  int luma_mode(const Square& s, bool is_likely) {
    const int a = left_of(s).mode;
    const int b = s.y % (1 << geometry_.tree_log) == 0 ? int{kDc} : above(s).mode;
    std::array<int, 3> likely = {a, b,
                                 a != kPlanar && b != kPlanar ? kPlanar
                                 : a != kDc && b != kDc       ? kDc
                                                              : kVertical};
    if (a == b)
      likely = a <= kDc ? std::array<int, 3>{kPlanar, kDc, kVertical}
                        : std::array{a, 2 + (a + 29) % 32, 2 + (a - 1) % 32};
    if (is_likely) return likely[cabac_.unary(2)];
    std::ranges::sort(likely);
    int mode = cabac_.bypass(5);
    for (const int taken : likely) mode += mode >= taken ? 1 : 0;
    return mode;
  }

  bool inter(Unit& u, int depth) {
    const int log = u.square.log_size;
    u.is_divided = !flag(kPartition);
    int parts = u.is_divided ? 2 : 1;
    if (u.is_divided) {
      const bool lies_across = flag(kPartition + 1);
      if (log == geometry_.least_log && log > 3 && !lies_across && !flag(kPartition + 2)) parts = 4;
      if (log > geometry_.least_log && picture_.amp_enabled_flag != 0 && !flag(kPartition + 3))
        cabac_.bypass();
    }
    bool merges = false;
    for (int i = 0; i < parts; ++i) {
      merges = flag(kMerges);
      merges ? merge_index() : motion(u.is_divided && log == 3, depth);
    }
    return (merges && !u.is_divided) || flag(kHasResidual);
  }

  void merge_index() {
    if (header_.merge_candidates > 1 && flag(kMergeIndex)) cabac_.unary(header_.merge_candidates - 2);
  }

  void motion(bool is_smallest, int depth) {
    const bool has_both = header_.type == kB && !is_smallest && flag(kDirection + depth);
    const int only = header_.type == kB && !has_both && flag(kDirection + 4) ? 1 : 0;
    for (int list = only; list <= (has_both ? 1 : only); ++list) {
      const int last = header_.references[list] - 1;
      for (int i = 0; i < last && (i < 2 ? flag(kReference + i) : cabac_.bypass() != 0);) ++i;
      if (list == 0 || !has_both || !header_.has_zero_second_vector) difference();
      flag(kPredictor);
    }
  }

  void difference() {
    const std::array is_nonzero = {flag(kDifference), flag(kDifference)};
    const std::array is_larger = {is_nonzero[0] && flag(kDifference + 1),
                                  is_nonzero[1] && flag(kDifference + 1)};
    for (size_t i = 0; i < 2; ++i) {
      if (is_larger[i]) expect(cabac_.golomb(1) <= 32766);
      if (is_nonzero[i]) cabac_.bypass();
    }
  }

  /// `part` is the quarter of the unit that holds the square.
  void transform_tree(const Unit& u, const Square& s, int depth, std::array<bool, 2> has_chroma, int part) {
    const int least = picture_.log2_min_transform_block_size_minus2 + 2;
    const bool is_intra_divided = u.is_intra && u.is_divided;
    const int deepest = u.is_intra ? picture_.max_transform_hierarchy_depth_intra + (u.is_divided ? 1 : 0)
                                   : picture_.max_transform_hierarchy_depth_inter;
    const bool must_split = s.log_size > least + picture_.log2_diff_max_min_transform_block_size ||
                            (depth == 0 && (is_intra_divided || (u.is_divided && deepest == 0)));
    const bool splits =
        must_split || (s.log_size > least && depth < deepest && flag(kSplitsTransform + 5 - s.log_size));
    for (bool& has : has_chroma) has = has && (s.log_size == 2 || flag(kHasChroma + depth));
    if (splits) {
      expect(s.log_size > 2);
      for (int i = 0; i < 4; ++i)
        transform_tree(u, s.quarter(i), depth + 1, has_chroma, depth == 0 && is_intra_divided ? i : part);
      return;
    }
    const bool has_any_chroma = has_chroma[0] || has_chroma[1];
    const bool has_luma =
        (!u.is_intra && depth == 0 && !has_any_chroma) || flag(kHasLuma + (depth == 0 ? 1 : 0));
    if ((has_luma || has_any_chroma) && std::exchange(may_change_quantiser_, false)) quantiser_change();
    if (has_luma) residual(u, s.log_size, false, u.modes[part]);
    // Four of the smallest blocks share their chroma, which follows the last.
    for (const bool has : has_chroma) {
      if (has && (s.log_size > 2 || (s.x & s.y & 4) != 0))
        residual(u, std::max(s.log_size - 1, 2), true, u.chroma_mode);
    }
  }

  void quantiser_change() {
    int size = 0;
    while (size < 5 && flag(kQuantiserChange + std::min(size, 1))) ++size;
    if (size == 5) size += cabac_.golomb(0);
    const int is_negative = size > 0 ? cabac_.bypass() : 0;
    expect(size <= 25 + is_negative + 3 * picture_.bit_depth_luma_minus8);
  }

  void residual(const Unit& u, int log_size, bool is_chroma, int mode) {
    if (picture_.transform_skip_enabled_flag != 0 && !u.is_lossless && log_size == 2)
      flag(kSkipsTransform + (is_chroma ? 1 : 0));
    const bool goes_by_mode = u.is_intra && log_size <= (is_chroma ? 2 : 3);
    const auto is_near = [&](int other) { return goes_by_mode && numeric::magnitude(mode - other) <= 4; };
    skip_coefficients(cabac_, contexts_,
                      {log_size, is_chroma,
                       is_near(kHorizontal) ? kDown
                       : is_near(kVertical) ? kAcross
                                            : kDiagonal,
                       picture_.sign_data_hiding_enabled_flag != 0 && !u.is_lossless});
  }

  Bits& bits_;
  Cabac cabac_;
  const VdpPictureInfoHEVC& picture_;
  const Geometry& geometry_;
  const SliceHeader& header_;
  Contexts contexts_;
  std::vector<Trace> above_;
  std::array<Trace, 16> left_{};
  bool may_change_quantiser_ = false;
};

/// With these, FFmpeg's samples miss the encoder's own checksums, and so are not NVDEC's.
void refuse_disputed_tools(const VdpPictureInfoHEVC& picture, const Geometry& geometry) {
  const bool has_unfiltered_blocks =
      picture.transquant_bypass_enabled_flag != 0 ||
      (picture.pcm_enabled_flag != 0 && picture.pcm_loop_filter_disabled_flag != 0);
  if (picture.sample_adaptive_offset_enabled_flag != 0 && (has_unfiltered_blocks || geometry.tree_log < 5))
    throw Error("decoders disagree on SAO with lossless blocks or with coding tree blocks of 16x16");
  if (picture.constrained_intra_pred_flag != 0)
    throw Error("decoders disagree on constrained intra prediction");
}

}  // namespace
}  // namespace twinproof::ffmpeg::syntax::hevc

namespace twinproof::ffmpeg::syntax {

void check_hevc(const VdpPictureInfoHEVC& picture, const Slices& slices) {
  if (picture.tiles_enabled_flag != 0) throw Error("only software finds damage in tiles");
  const hevc::Geometry geometry(picture);
  expect(geometry.tree_log <= 6 && picture.chroma_format_idc == 1);
  hevc::refuse_disputed_tools(picture, geometry);
  int next = 0;
  for (std::optional<int> parameter_set; const std::span<const uint8_t> slice : slices) {
    Bits bits(slice);
    const hevc::SliceHeader header = hevc::read_header(bits, picture, geometry.total);
    expect(header.first == next &&
           std::exchange(parameter_set, header.parameter_set).value_or(header.parameter_set) ==
               header.parameter_set);
    next = hevc::SliceParser(bits, picture, geometry, header).parse();
  }
  expect(next == geometry.total);
}

}  // namespace twinproof::ffmpeg::syntax

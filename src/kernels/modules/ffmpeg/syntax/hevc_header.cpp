#include "kernels/modules/ffmpeg/syntax/hevc_header.h"

namespace twinproof::ffmpeg::syntax::hevc {
namespace {

int bits_for(unsigned values) { return static_cast<int>(std::bit_width(values - 1)); }

void skip_weights(Bits& bits, const SliceHeader& header) {
  for (int i = 0; i < 2; ++i) bits.number(14);
  for (const int references : header.references) {
    const int luma = std::popcount(bits.read(references));
    for (int i = 2 * luma + 4 * std::popcount(bits.read(references)); i > 0; --i) bits.number();
  }
}

void read_references(Bits& bits, const VdpPictureInfoHEVC& picture, bool has_temporal_vectors,
                     SliceHeader& header) {
  const int lists = header.type == kB ? 2 : 1;
  const bool overrides = bits.flag();
  const std::array<int, 2> usual = {picture.num_ref_idx_l0_default_active_minus1,
                                    picture.num_ref_idx_l1_default_active_minus1};
  for (int list = 0; list < lists; ++list)
    header.references[list] = 1 + (overrides ? bits.number(14) : usual[list]);
  for (int list = 0;
       list < lists && picture.lists_modification_present_flag != 0 && picture.NumPocTotalCurr > 1; ++list) {
    if (bits.flag())
      bits.skip(static_cast<size_t>(header.references[list]) * bits_for(picture.NumPocTotalCurr));
  }
  header.has_zero_second_vector = header.type == kB && bits.flag();
  const bool swaps_tables = picture.cabac_init_present_flag != 0 && bits.flag();
  header.context_table = (header.type == kB) != swaps_tables ? 2 : 1;
  if (has_temporal_vectors && header.references[header.type == kB && !bits.flag() ? 1 : 0] > 1) bits.number();
  if ((header.type == kP ? picture.weighted_pred_flag : picture.weighted_bipred_flag) != 0)
    skip_weights(bits, header);
  header.merge_candidates = 5 - bits.number(4);
}

void skip_filters(Bits& bits, const VdpPictureInfoHEVC& picture, const SliceHeader& header) {
  bool deblocks = picture.pps_deblocking_filter_disabled_flag == 0;
  if (picture.deblocking_filter_override_enabled_flag != 0 && bits.flag()) {
    deblocks = !bits.flag();
    for (int i = 0; i < 2 && deblocks; ++i) bits.number(12);
  }
  if (picture.pps_loop_filter_across_slices_enabled_flag != 0 &&
      (deblocks || header.has_offsets[0] || header.has_offsets[1]))
    bits.skip(1);
}

}  // namespace

SliceHeader read_header(Bits& bits, const VdpPictureInfoHEVC& picture, int tree_blocks) {
  const uint32_t unit = bits.read(16) >> 9;
  const bool is_first = bits.flag();
  if (unit >= 16) bits.skip(1);
  SliceHeader header{.parameter_set = bits.number()};
  if (!is_first && picture.dependent_slice_segments_enabled_flag != 0 && bits.flag())
    throw Error("only software finds damage in dependent slices");
  if (!is_first) header.first = static_cast<int>(bits.read(bits_for(tree_blocks)));
  bits.skip(picture.num_extra_slice_header_bits);
  header.type = bits.number(kI);
  bits.skip(picture.output_flag_present_flag);
  const bool is_idr = unit == 19 || unit == 20;
  if (!is_idr) {
    bits.skip(picture.log2_max_pic_order_cnt_lsb_minus4 + 4 + 1 + picture.NumShortTermPictureSliceHeaderBits +
              picture.NumLongTermPictureSliceHeaderBits);
  }
  const bool has_temporal_vectors = !is_idr && picture.sps_temporal_mvp_enabled_flag != 0 && bits.flag();
  for (bool& has : header.has_offsets) has = picture.sample_adaptive_offset_enabled_flag != 0 && bits.flag();
  if (header.type != kI) read_references(bits, picture, has_temporal_vectors, header);
  header.quantiser = 26 + picture.init_qp_minus26 + bits.signed_number();
  for (int i = 0; i < 2 && picture.pps_slice_chroma_qp_offsets_present_flag != 0; ++i) bits.number(24);
  skip_filters(bits, picture, header);
  if (picture.entropy_coding_sync_enabled_flag != 0) header.row_bytes.resize(bits.number(tree_blocks));
  const int length = header.row_bytes.empty() ? 0 : 1 + bits.number(31);
  for (size_t& bytes : header.row_bytes) bytes = size_t{1} + bits.read(length);
  if (picture.slice_segment_header_extension_present_flag != 0) bits.skip(size_t{8} * bits.number(256));
  expect(bits.flag());
  return header;
}

}  // namespace twinproof::ffmpeg::syntax::hevc

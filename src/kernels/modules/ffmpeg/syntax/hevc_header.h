#pragma once

#include "kernels/modules/ffmpeg/syntax/slices.h"

namespace twinproof::ffmpeg::syntax::hevc {

enum SliceType : uint8_t { kB, kP, kI };

/// What parsing a slice's data needs of its header (7.3.6).
struct SliceHeader {
  int parameter_set = 0;
  int first = 0;
  int type = kI;
  std::array<bool, 2> has_offsets{};  // sample adaptive ones, in luma and in chroma
  std::array<int, 2> references{};
  bool has_zero_second_vector = false;
  int context_table = 0;
  int merge_candidates = 0;
  int quantiser = 0;
  /// The stored bytes of each row of blocks but the last, if rows start afresh.
  std::vector<size_t> row_bytes;
};

SliceHeader read_header(Bits& bits, const VdpPictureInfoHEVC& picture, int tree_blocks);

}  // namespace twinproof::ffmpeg::syntax::hevc

#pragma once

#include "kernels/modules/ffmpeg/syntax/hevc_contexts.h"

namespace twinproof::ffmpeg::syntax::hevc {

enum Scan : uint8_t { kDiagonal, kAcross, kDown };

struct TransformBlock {
  int log_size;
  bool is_chroma;
  Scan scan;
  bool may_hide_signs;
};

/// Passes over residual_coding (7.3.8.11) from the last coefficient's position on.
void skip_coefficients(Cabac& cabac, Contexts& contexts, const TransformBlock& block);

}  // namespace twinproof::ffmpeg::syntax::hevc

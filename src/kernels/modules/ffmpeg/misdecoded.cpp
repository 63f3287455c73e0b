// Under HEVC's constrained intra prediction, FFmpeg (5.1 to 7.1 at least) finds no neighbours beside a
// transform block that is lower than half the smallest coding block. The error spreads through the picture,
// and can cost tens of points of VMAF.
#include "kernels/modules/ffmpeg/misdecoded.h"

#include "kernels/modules/ffmpeg/syntax/bits.h"
#include "kernels/modules/ffmpeg/units.h"

namespace twinproof::ffmpeg {
namespace {

using syntax::Bits;

constexpr uint32_t kSequenceSet = 33;
constexpr uint32_t kPictureSet = 34;

void skip_numbers(Bits& bits, int count) {
  for (int i = 0; i < count; ++i) bits.number();
}

/// Reads a picture parameter set (H.265, 7.3.2.3).
bool constrains_intra_prediction(Bits& bits) {
  skip_numbers(bits, 2);
  bits.skip(7);
  skip_numbers(bits, 3);
  return bits.flag();
}

void skip_profiles(Bits& bits, int further_layers) {
  bits.skip(96);
  size_t rest = further_layers > 0 ? 2 * (8 - further_layers) : 0;
  for (int i = 0; i < further_layers; ++i) {
    rest += bits.flag() ? 88 : 0;
    rest += bits.flag() ? 8 : 0;
  }
  bits.skip(rest);
}

/// Reads a sequence parameter set (H.265, 7.3.2.2). The sizes are logarithms.
bool allows_low_blocks(Bits& bits) {
  bits.skip(4);
  const auto further_layers = static_cast<int>(bits.read(3));
  bits.skip(1);
  skip_profiles(bits, further_layers);
  skip_numbers(bits, 1);
  const int chroma = bits.number();
  bits.skip(chroma == 3 ? 1 : 0);
  skip_numbers(bits, 2);
  skip_numbers(bits, bits.flag() ? 7 : 3);
  skip_numbers(bits, 3 * (bits.flag() ? further_layers + 1 : 1));
  const int least_coding = 3 + bits.number(3);
  skip_numbers(bits, 1);
  const int least_transform = 2 + bits.number(3);
  const int most_transform = least_transform + bits.number(3);
  skip_numbers(bits, 1);
  const int luma = std::max(least_transform, std::min(most_transform, least_coding - 1 - bits.number(4)));
  const int lowest = chroma == 2 ? std::max(luma - 1, 2) : luma;  // 4:2:2 has two blocks to one of luma.
  return lowest < least_coding - 1;
}

bool is_misdecoded(const AVCodecParameters& stream) {
  const Owned<AVBSFContext> filter = start_code_filter(stream);
  bool is_constrained = false;
  bool has_low_blocks = false;
  for (const std::string_view unit : units_of(filter->par_out->extradata, filter->par_out->extradata_size)) {
    Bits bits({reinterpret_cast<const uint8_t*>(unit.data()), unit.size()});
    const uint32_t type = bits.read(7);
    if (const uint32_t layer = bits.read(9) >> 3; layer != 0) continue;
    if (type == kPictureSet) is_constrained = is_constrained || constrains_intra_prediction(bits);
    if (type == kSequenceSet) has_low_blocks = has_low_blocks || allows_low_blocks(bits);
  }
  return is_constrained && has_low_blocks;
}

}  // namespace

void refuse_misdecoded(const AVCodecParameters& stream) {
  try {
    if (stream.codec_id != AV_CODEC_ID_HEVC || !is_misdecoded(stream)) return;
  } catch (const Error&) {
    return;  // Whether parameter sets are sound is for the decoder to say.
  }
  throw Error(
      "FFmpeg can decode its constrained intra prediction wrongly at these block sizes; decode it first with "
      "another decoder, such as libde265's");
}

}  // namespace twinproof::ffmpeg

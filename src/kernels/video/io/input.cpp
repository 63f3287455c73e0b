#include "kernels/video/io/input.h"

#include <fmt/format.h>

#include <algorithm>

#include "kernels/video/io/ffmpeg.h"
#include "twinproof/error.h"

namespace twinproof::video {
namespace {

using namespace std::string_view_literals;

struct Signature {
  size_t offset;
  std::string_view bytes;
  const char* kind;
  /// If it is not certain, raw samples may well start like this, and FFmpeg has to look further.
  bool certain;
};

constexpr std::array<Signature, 13> kSignatures = {{
    {4, "ftyp", "an MP4 or MOV file", true},
    {0, "\x1A\x45\xDF\xA3", "a Matroska or WebM file", true},
    {0, "DKIF\0\0"sv, "an IVF file", true},
    {8, "AVI LIST", "an AVI file", true},
    {0, "nut/multi", "a NUT file", true},
    {0, "FLV\x01", "an FLV file", true},
    {0, "\x06\x0E\x2B\x34\x02\x05", "an MXF file", true},
    {4, "moov", "an MP4 or MOV file", false},
    {4, "mdat", "an MP4 or MOV file", false},
    {0, "\0\0\1"sv, "a bitstream", false},
    {0, "\0\0\0\1"sv, "a bitstream", false},
    {0, "\x12\0\x0A"sv, "an AV1 bitstream", false},
    {0, "\x47\x40", "an MPEG transport stream", false},
}};

constexpr size_t kSignatureBytes = 16;
/// This is enough for the parameter sets and the first slice of a bitstream.
constexpr size_t kProbeBytes = 1 << 18;

const Signature* signature_of(std::string_view start) {
  const auto* found = std::ranges::find_if(kSignatures, [&](const Signature& signature) {
    return start.substr(std::min(signature.offset, start.size())).starts_with(signature.bytes);
  });
  return found == kSignatures.end() ? nullptr : found;
}

/// Names the kind of compressed video, for messages. Returns null for Y4M and raw YUV.
const char* compressed_kind(ByteSource& source, bool may_be_raw) {
  const std::string_view start = source.peek(kSignatureBytes);
  if (start.empty()) throw Error(source.name() + ": the file is empty, so there are no frames to score");
  const Signature* signature = signature_of(start);
  if (start.starts_with(kY4mMagic) || (signature == nullptr && may_be_raw)) return nullptr;
  const FfmpegTable* ffmpeg = nullptr;
  try {
    ffmpeg = &load_ffmpeg();
  } catch (const Error& error) {
    if (signature == nullptr || (may_be_raw && !signature->certain)) return nullptr;
    throw Error(fmt::format("{}: this is {}, and {}; or decode it first: {}", source.name(), signature->kind,
                            error.what(), kDecodeCommand));
  }
  if (signature != nullptr && signature->certain) return signature->kind;
  return ffmpeg->recognises(source.peek(kProbeBytes)) ? "compressed video" : nullptr;
}

}  // namespace

std::unique_ptr<Input> Input::open(ByteSource source, const std::optional<Format>& raw) {
  if (const char* kind = compressed_kind(source, raw.has_value()))
    return open_decoded_input(std::move(source), kind, raw);
  return open_planar_input(std::move(source), raw);
}

void Input::fail(const std::string& problem) const { throw Error(name() + ": " + problem); }

void Input::check_format(const std::optional<Format>& raw) const {
  if (raw && *raw != format())
    fail(fmt::format("its header says {}, but the flags say {}", describe(format()), describe(*raw)));
  try {
    check_limits(format());
  } catch (const Error& error) {
    fail(error.what());
  }
}

}  // namespace twinproof::video

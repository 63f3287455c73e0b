#include "video/input.h"

#include <fmt/format.h>
#include <tbb/parallel_for.h>

#include <algorithm>

#include "twinproof/error.h"

namespace twinproof::video {
namespace {

constexpr std::string_view kFrameMarker = "FRAME";
constexpr std::array kPlaneNames = {"Y", "Cb", "Cr"};

/// One thread's share of a plane: large enough to hide the system call, small enough to spread a 4K plane.
constexpr size_t kChunkBytes = 1 << 19;

std::string describe(const Format& format) {
  return fmt::format("{}x{}, {}, {} bits", format.size.width, format.size.height, chroma_name(format.chroma),
                     format.depth);
}

const char* container_of(std::string_view start) {
  if (start.size() >= 8 && start.substr(4, 4) == "ftyp") return "an MP4 or MOV";
  return start.starts_with("\x1A\x45\xDF\xA3") ? "a Matroska or WebM" : nullptr;
}

}  // namespace

Input::Input(ByteSource source, const std::optional<Format>& raw) : source_(std::move(source)) {
  read_header(raw);
  first_frame_position_ = source_.position();
  const uint64_t left = source_.size().value_or(0) - first_frame_position_;
  if (is_regular_file() && left > 0 && left < stored_frame_bytes()) {
    fail(fmt::format("the declared frame ({}: {} bytes) is larger than the file's {} bytes of data",
                     describe(format()), stored_frame_bytes(), left));
  }
  try {
    check_limits(format());
  } catch (const Error& error) {
    fail(error.what());
  }
  if (!is_y4m_ && format().depth == 8) check_raw_depth();
}

void Input::fail(const std::string& problem) const { throw Error(name() + ": " + problem); }

void Input::read_header(const std::optional<Format>& raw) {
  const std::string_view start = source_.peek(kY4mMagic.size());
  if (start.empty()) fail("the file is empty, so there are no frames to score");
  if (const char* container = container_of(start)) {
    fail(
        fmt::format("this is {} file; decode it first: ffmpeg -i INPUT -strict -1 -f yuv4mpegpipe OUTPUT.y4m",
                    container));
  }
  is_y4m_ = start == kY4mMagic;
  if (!is_y4m_) {
    if (!raw) fail("this is not a Y4M file; raw YUV needs all of -w, -h, -p and -b");
    header_.format = *raw;
    return;
  }
  const std::string line = take_line("the Y4M header");
  try {
    header_ = parse_y4m_header(line);
  } catch (const Error& error) {
    fail(error.what());
  }
  if (raw && *raw != format())
    fail(fmt::format("its header says {}, but the flags say {}", describe(format()), describe(*raw)));
}

/// Deeper samples declared as 8 bits show as small bytes alternating with large ones.
void Input::check_raw_depth() {
  const std::string_view bytes = source_.peek(std::min<uint64_t>(stored_frame_bytes(), 1 << 20));
  std::array<unsigned char, 2> largest{};
  for (size_t i = 0; i < bytes.size(); ++i)
    largest[i % 2] = std::max(largest[i % 2], static_cast<unsigned char>(bytes[i]));
  if (bytes.size() > 1 && largest[0] > 15 && largest[1] <= 15) {
    fail("the data looks like 16-bit words, not 8-bit samples; give -b 10 or -b 12");
  }
}

std::string Input::take_line(const char* what) {
  for (const size_t look : {kFrameMarker.size() + 1, size_t{128}, kLongestY4mLine}) {
    const std::string_view text = source_.peek(look);
    if (const size_t end = text.find('\n'); end != std::string_view::npos) {
      std::string line(text.substr(0, end));
      source_.read(nullptr, end + 1);
      return line;
    }
    if (text.size() < look) fail(fmt::format("the file ends inside {}", what));
  }
  fail(fmt::format("{} is longer than {} bytes", what, kLongestY4mLine));
}

uint64_t Input::stored_bytes(int plane) const {
  return plane < header_.stored_planes ? format().plane_bytes(plane % kPlanes) : 0;
}

uint64_t Input::stored_frame_bytes() const {
  return stored_bytes(0) + stored_bytes(1) + stored_bytes(2) + stored_bytes(3);
}

std::optional<int64_t> Input::most_frames() const {
  const std::optional<uint64_t> size = source_.size();
  if (!size) return std::nullopt;
  return numeric::ceil_div(*size - first_frame_position_,
                           stored_frame_bytes() + (is_y4m_ ? kFrameMarker.size() + 1 : 0));
}

void Input::check_length(std::optional<int64_t> frames) const {
  const std::optional<uint64_t> size = source_.size();
  if (is_y4m_ || !size) return;
  const uint64_t bytes = *size - first_frame_position_;
  const auto whole = static_cast<int64_t>(bytes / stored_frame_bytes());
  if (bytes % stored_frame_bytes() == 0 || (frames && *frames <= whole)) return;
  fail(fmt::format(
      "its {} bytes are no multiple of the frame size ({}: {} bytes), so frame {} has only {}; check -w, "
      "-h, -p and -b, or score the whole frames with --frame_cnt {}",
      bytes, describe(format()), stored_frame_bytes(), whole, bytes % stored_frame_bytes(), whole));
}

/// False at a clean end.
bool Input::pass_frame_line() {
  const std::string_view start = source_.peek(is_y4m_ ? kFrameMarker.size() : 1);
  if (start.empty() || !is_y4m_) return !start.empty();
  if (start == kY4mMagic.substr(0, kFrameMarker.size())) {
    fail(fmt::format(
        "a second stream header stands where frame {} should start; Y4M files cannot be joined with cat",
        next_number_));
  }
  if (start != kFrameMarker) {
    const bool ffmpeg_fault =
        format().size.width % 2 == 1 && format().depth > 8 && format().chroma != Chroma::k444;
    fail(fmt::format(
        "no FRAME marker where frame {} should start (byte {}){}", next_number_, source_.position(),
        ffmpeg_fault ? "; ffmpeg 5 writes malformed Y4M for an odd width above 8 bits, so use raw YUV" : ""));
  }
  take_line("a FRAME line");
  return true;
}

std::optional<Input::Frame> Input::next(const PlaneTargets& targets) {
  if (!pass_frame_line()) return std::nullopt;
  const Frame frame{next_number_++, source_.position()};
  uint64_t found = 0;
  for (int plane = 0; plane < header_.stored_planes; ++plane) {
    found +=
        source_.read(is_regular_file() || plane >= kPlanes ? nullptr : targets[plane], stored_bytes(plane));
  }
  if (found < stored_frame_bytes()) {
    fail(fmt::format(
        "frame {} is cut short: {} of {} bytes{}", frame.number, found, stored_frame_bytes(),
        frame.number > 0 ? fmt::format("; --frame_cnt {} scores the whole frames", frame.number) : ""));
  }
  return frame;
}

void Input::rewind_to(int64_t number) {
  source_.seek(first_frame_position_);
  for (next_number_ = 0; next_number_ < number && next({});) {
  }
}

void Input::check_samples(const Frame& frame, int plane, std::span<const std::byte> bytes) const {
  if (format().depth == 8 || format().depth == 16) return;
  const std::span samples(reinterpret_cast<const uint16_t*>(bytes.data()), bytes.size() / 2);
  uint16_t bits = 0;
  for (const uint16_t sample : samples) bits |= sample;
  const int limit = (1 << format().depth) - 1;
  if (bits <= limit) return;
  fail(fmt::format(
      "frame {}, plane {} has the sample {}, above the {}-bit limit of {}; check the bit depth, and that "
      "samples are in the low bits",
      frame.number, kPlaneNames[plane], std::ranges::max(samples), format().depth, limit));
}

void Input::load(const Frame& frame, const PlaneTargets& targets) const {
  uint64_t position = frame.position;
  for (int plane = 0; plane < kPlanes; position += stored_bytes(plane++)) {
    if (targets[plane] == nullptr) continue;
    const std::span bytes(targets[plane], format().plane_bytes(plane));
    if (plane >= header_.stored_planes) {
      with_sample_type(format().depth, [&]<class Sample>(Sample) {
        std::fill_n(reinterpret_cast<Sample*>(bytes.data()), bytes.size() / sizeof(Sample),
                    static_cast<Sample>(1 << (format().depth - 1)));
      });
      continue;
    }
    if (is_regular_file()) {
      tbb::parallel_for(size_t{0}, bytes.size(), kChunkBytes, [&](size_t at) {
        source_.read_at(position + at, bytes.subspan(at, std::min(kChunkBytes, bytes.size() - at)));
      });
    }
    check_samples(frame, plane, bytes);
  }
}

}  // namespace twinproof::video

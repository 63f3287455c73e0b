// This Input reads Y4M and raw YUV.
#include <fmt/format.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <atomic>

#include "kernels/video/core/aligned_buffer.h"
#include "kernels/video/core/pool.h"
#include "kernels/video/core/samples.h"
#include "kernels/video/io/input.h"
#include "twinproof/error.h"

namespace twinproof::video {
namespace {

constexpr std::string_view kFrameMarker = "FRAME";

/// One thread's share of a plane is large enough to hide the system call, but still spreads a 4K plane.
constexpr size_t kChunkBytes = 1 << 19;

class PlanarInput final : public Input {
 public:
  PlanarInput(ByteSource source, const std::optional<Format>& raw);

  bool can_rewind() const override { return is_regular_file(); }
  std::optional<int64_t> most_frames() const override;
  std::optional<Extent> extent() const override;
  void check_length(std::optional<int64_t> frames) const override;
  std::optional<Frame> next_kept() override;
  std::optional<Frame> next(const PlaneTargets& targets) override;
  void load(const Frame& frame, const PlaneTargets& targets) const override;
  void rewind() override;

 private:
  bool is_regular_file() const { return source_.size().has_value(); }
  void read_header(const std::optional<Format>& raw);
  void check_raw_depth();
  bool pass_frame_line();
  /// Passes a line and returns it without its newline.
  std::string take_line(const std::string& what);
  uint64_t stored_bytes(int plane) const;
  uint64_t stored_frame_bytes() const;
  [[noreturn]] void fail_on_damage(const std::string& problem) const;

  ByteSource source_;
  bool is_y4m_ = false;
  uint64_t first_frame_position_ = 0;
  int64_t next_number_ = 0;
  Pool<AlignedBuffer<std::byte>> kept_{
      [this] { return std::make_unique<AlignedBuffer<std::byte>>(format().frame_bytes()); }};
};

PlanarInput::PlanarInput(ByteSource source, const std::optional<Format>& raw)
    : Input(source.name()), source_(std::move(source)) {
  read_header(raw);
  first_frame_position_ = source_.position();
  const uint64_t left = source_.size().value_or(0) - first_frame_position_;
  if (is_regular_file() && left > 0 && left < stored_frame_bytes()) {
    fail_on_damage(fmt::format("the declared frame ({}: {} bytes) is larger than the file's {} bytes of data",
                               describe(format()), stored_frame_bytes(), left));
  }
  check_format(raw);
  source_.allow_ahead(stored_frame_bytes());
  if (!is_y4m_ && format().depth == 8) check_raw_depth();
}

void PlanarInput::fail_on_damage(const std::string& problem) const {
  const bool ffmpeg_fault = is_y4m_ && header_.stored_planes > 1 && format().size.width % 2 == 1 &&
                            format().depth > 8 && format().chroma != Chroma::k444;
  fail(problem +
       (ffmpeg_fault ? "; ffmpeg 5 writes malformed Y4M for an odd width above 8 bits, so use raw YUV" : ""));
}

void PlanarInput::read_header(const std::optional<Format>& raw) {
  is_y4m_ = source_.peek(kY4mMagic.size()) == kY4mMagic;
  if (!is_y4m_) {
    if (!raw)
      fail(
          "this is not a Y4M file, nor any other kind that states its format; raw YUV needs all of -w, -h, "
          "-p and -b");
    header_.format = *raw;
    return;
  }
  const std::string line = take_line("the Y4M header");
  try {
    header_ = parse_y4m_header(line);
  } catch (const Error& error) {
    fail(error.what());
  }
}

/// Deeper samples declared as 8 bits show as small bytes alternating with large ones.
void PlanarInput::check_raw_depth() {
  std::array<unsigned char, 2> largest{};
  // The start of a real 8-bit frame nearly always settles it.
  for (const uint64_t look : {std::min<uint64_t>(stored_frame_bytes(), 4096), stored_frame_bytes()}) {
    const std::string_view bytes = source_.peek(look);
    for (size_t i = 0; i < bytes.size(); ++i)
      largest[i % 2] = std::max(largest[i % 2], static_cast<unsigned char>(bytes[i]));
    if (bytes.size() < 2 || largest[1] > 15) return;
  }
  if (largest[0] > 15) fail("the data looks like 16-bit words, not 8-bit samples; give -b 10 or -b 12");
}

std::string PlanarInput::take_line(const std::string& what) {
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

uint64_t PlanarInput::stored_bytes(int plane) const {
  return plane < header_.stored_planes ? format().plane_bytes(plane % kPlanes) : 0;
}

uint64_t PlanarInput::stored_frame_bytes() const {
  return stored_bytes(0) + stored_bytes(1) + stored_bytes(2) + stored_bytes(3);
}

std::optional<int64_t> PlanarInput::most_frames() const {
  const std::optional<uint64_t> size = source_.size();
  if (!size) return std::nullopt;
  return numeric::ceil_div(*size - first_frame_position_,
                           stored_frame_bytes() + (is_y4m_ ? kFrameMarker.size() + 1 : 0));
}

std::optional<Extent> PlanarInput::extent() const {
  const std::optional<int64_t> frames = most_frames();
  const uint64_t frame_bytes = stored_frame_bytes() + (is_y4m_ ? kFrameMarker.size() + 1 : 0);
  if (!frames || first_frame_position_ + *frames * frame_bytes != source_.size()) return std::nullopt;
  return Extent{*frames};
}

void PlanarInput::check_length(std::optional<int64_t> frames) const {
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

/// Returns false at a clean end.
bool PlanarInput::pass_frame_line() {
  const std::string_view start = source_.peek(is_y4m_ ? kFrameMarker.size() : 1);
  if (start.empty() || !is_y4m_) return !start.empty();
  if (start == kY4mMagic.substr(0, kFrameMarker.size())) {
    fail(fmt::format(
        "a second stream header stands where frame {} should start; Y4M files cannot be joined with cat",
        next_number_));
  }
  if (start != kFrameMarker) {
    fail_on_damage(fmt::format("no FRAME marker where frame {} should start (byte {})", next_number_,
                               source_.position()));
  }
  take_line(fmt::format("the FRAME line of frame {}", next_number_));
  return true;
}

std::optional<Input::Frame> PlanarInput::next(const PlaneTargets& targets) {
  if (!pass_frame_line()) return std::nullopt;
  Frame frame{next_number_++, source_.position()};
  uint64_t found = 0;
  for (int plane = 0; plane < header_.stored_planes; ++plane) {
    found +=
        source_.read(is_regular_file() || plane >= kPlanes ? nullptr : targets[plane], stored_bytes(plane));
  }
  if (found < stored_frame_bytes()) {
    fail_on_damage(fmt::format(
        "frame {} is cut short: {} of {} bytes{}", frame.number, found, stored_frame_bytes(),
        frame.number > 0 ? fmt::format("; --frame_cnt {} scores the whole frames", frame.number) : ""));
  }
  return frame;
}

std::optional<Input::Frame> PlanarInput::next_kept() {
  if (is_regular_file()) return next({});
  const auto memory = kept_.borrow();
  std::byte* const chroma = memory->data() + format().plane_bytes(0);
  const PlaneTargets planes = {memory->data(), chroma, chroma + format().plane_bytes(1)};
  std::optional<Frame> frame = next(planes);
  if (!frame) return frame;
  for (int plane = 0; plane < kPlanes; ++plane)
    frame->picture[plane] = {planes[plane], static_cast<ptrdiff_t>(format().row_bytes(plane)),
                             format().plane_size(plane)};
  frame->owner = memory;
  return frame;
}

void PlanarInput::rewind() {
  source_.seek(first_frame_position_);
  next_number_ = 0;
}

void PlanarInput::load(const Frame& frame, const PlaneTargets& targets) const {
  struct Chunk {
    uint64_t position;
    std::span<std::byte> bytes;
  };
  std::vector<Chunk> chunks;
  uint64_t position = frame.position;
  for (int plane = 0; plane < kPlanes; position += stored_bytes(plane++)) {
    if (targets[plane] == nullptr) continue;
    if (plane >= header_.stored_planes) fill_neutral(format(), plane, targets[plane]);
    if (frame.owner && plane < header_.stored_planes)
      pack_rows(frame.picture[plane], format().row_bytes(plane), targets[plane]);
    const std::span bytes(targets[plane], stored_bytes(plane));
    for (size_t at = 0; at < bytes.size(); at += kChunkBytes)
      chunks.push_back({position + at, bytes.subspan(at, std::min(kChunkBytes, bytes.size() - at))});
  }
  // A chunk is checked while it is in the cache of the core that read it.
  std::atomic<bool> is_damaged = false;
  tbb::parallel_for(size_t{0}, chunks.size(), [&](size_t i) {
    if (is_regular_file()) source_.read_at(chunks[i].position, chunks[i].bytes);
    if (has_sample_above(format().depth, chunks[i].bytes)) is_damaged = true;
  });
  try {
    for (int plane = 0; is_damaged && plane < kPlanes; ++plane) {
      if (targets[plane] != nullptr) check_samples(format(), plane, targets[plane]);
    }
  } catch (const Error& error) {
    fail_on_damage(fmt::format("frame {}, {}", frame.number, error.what()));
  }
}

}  // namespace

std::unique_ptr<Input> open_planar_input(ByteSource source, const std::optional<Format>& raw) {
  return std::make_unique<PlanarInput>(std::move(source), raw);
}

}  // namespace twinproof::video

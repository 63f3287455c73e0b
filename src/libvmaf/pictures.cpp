#include "libvmaf/pictures.h"

#include <fmt/format.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <cstring>

#include "kernels/video/core/format.h"

namespace twinproof::libvmaf {
namespace {

using video::kPlanes;

constexpr int kAlignedSamples = 32;
/// New device memory holds this, by which a plane that the client never wrote is known.
constexpr unsigned char kUnwritten = 0xFD;

size_t plane_bytes(const VmafPicture& picture, int plane) {
  return static_cast<size_t>(picture.stride[plane]) * picture.h[plane];
}
size_t bytes_of(const VmafPicture& picture) { return plane_bytes(picture, 0) + 2 * plane_bytes(picture, 1); }

video::Size size_of(const VmafPicture& picture, int plane) {
  return {static_cast<int>(std::min<unsigned>(picture.w[plane], INT32_MAX)),
          static_cast<int>(std::min<unsigned>(picture.h[plane], INT32_MAX))};
}

/// Returns a picture with everything but its memory.
VmafPicture blank_picture(VmafPixelFormat pixels, unsigned depth, unsigned width, unsigned height) {
  VmafPicture picture{.pix_fmt = pixels, .bpc = depth, .w = {width}, .h = {height}};
  const video::Format format = format_of(picture);
  for (int plane = 0; plane < (pixels == VMAF_PIX_FMT_YUV400P ? 1 : kPlanes); ++plane) {
    picture.w[plane] = plane > 0 && format.chroma != video::Chroma::k444 ? width / 2 : width;
    picture.h[plane] = plane > 0 && format.chroma == video::Chroma::k420 ? height / 2 : height;
    picture.stride[plane] =
        ptrdiff_t{numeric::round_up(static_cast<int>(picture.w[plane]), kAlignedSamples)} *
        format.sample_bytes();
  }
  return picture;
}

VmafPicture with_memory(VmafPicture picture, std::shared_ptr<void> memory,
                        const std::optional<CudaContext>& home) {
  auto* next = static_cast<std::byte*>(memory.get());
  for (int plane = 0; plane < (picture.pix_fmt == VMAF_PIX_FMT_YUV400P ? 1 : kPlanes); ++plane) {
    picture.data[plane] = next;
    next += plane_bytes(picture, plane);
  }
  picture.ref = new VmafRef{std::move(memory), home};
  return picture;
}

using HostMemory = std::vector<std::byte>;

/// FFmpeg allocates two pictures for each frame, and to fault in their pages would take longer than to score
/// them. So the last few that were released are kept, for the whole process, since a picture belongs to no
/// context.
class SpareMemory {
 public:
  static std::shared_ptr<void> zeros(size_t bytes) {
    constexpr size_t kBytesInATask = 1 << 19;
    static auto* const kSpares = new SpareMemory;  // A picture may be released while the process ends.
    std::shared_ptr<void> memory = kSpares->take(bytes + kAlignment);
    void* start = memory.get();
    size_t room = bytes + kAlignment;
    auto* first = static_cast<std::byte*>(std::align(kAlignment, bytes, start, room));
    tbb::parallel_for(tbb::blocked_range<size_t>(0, bytes, kBytesInATask),
                      [&](auto part) { std::memset(first + part.begin(), 0, part.size()); });
    return {memory, first};
  }

 private:
  static constexpr size_t kAlignment = 64;
  static constexpr size_t kMostSpares = 4;

  std::shared_ptr<void> take(size_t bytes) {
    auto memory = std::make_shared<HostMemory>();
    if (const std::scoped_lock lock(mutex_); !spares_.empty()) {
      *memory = std::move(spares_.back());
      spares_.pop_back();
    }
    memory->resize(bytes);
    return {memory->data(), [this, memory](void* /*data*/) {
              const std::scoped_lock lock(mutex_);
              if (spares_.size() < kMostSpares) spares_.push_back(std::move(*memory));
            }};
  }

  std::mutex mutex_;
  std::vector<HostMemory> spares_;
};

}  // namespace

video::Format format_of(const VmafPicture& picture) {
  if (picture.pix_fmt < VMAF_PIX_FMT_YUV420P || picture.pix_fmt > VMAF_PIX_FMT_YUV400P)
    throw Error(fmt::format("the pixel format {} is unknown", static_cast<int>(picture.pix_fmt)));
  using enum video::Chroma;
  const video::Format format{size_of(picture, 0), static_cast<int>(picture.bpc),
                             picture.pix_fmt == VMAF_PIX_FMT_YUV444P   ? k444
                             : picture.pix_fmt == VMAF_PIX_FMT_YUV422P ? k422
                                                                       : k420};
  video::check_limits(format);
  return format;
}

PictureStock::PictureStock(VmafPixelFormat pixels, unsigned depth, unsigned width, unsigned height,
                           const std::optional<CudaContext>& home)
    : blank_(blank_picture(pixels, depth, width, height)),
      home_(home),
      memory_([home, bytes = bytes_of(blank_)] {
        return std::make_unique<std::shared_ptr<void>>(home ? home->allocate(bytes, kUnwritten)
                                                            : SpareMemory::zeros(bytes));
      }) {}

VmafPicture PictureStock::fetch() const {
  const auto lent = memory_.borrow();
  return with_memory(blank_, {lent, lent->get()}, home_);
}

video::LentPicture PictureView::of(const VmafPicture& picture, bool needs_chroma) {
  video::LentPicture lent{.on_device = picture.ref != nullptr && picture.ref->home};
  for (int plane = 0; plane < kPlanes; ++plane)
    lent.picture[plane] = {picture.data[plane], picture.stride[plane], size_of(picture, plane)};
  const bool lacks_chroma = needs_chroma && size_of(picture, 1) != format_of(picture).plane_size(1);
  if (lacks_chroma && lent.on_device)
    throw Error(
        "a metric reads chroma, and a device picture that is grey or has an odd size lacks some of it");
  if (lacks_chroma) complete_chroma(picture, lent.picture);
  if (lent.on_device) bring_home(picture, *picture.ref->home, needs_chroma, lent.picture);
  return lent;
}

/// Our chroma planes round up, so the last row and column are repeated. Those of grey are neutral.
void PictureView::complete_chroma(const VmafPicture& picture, video::Picture& planes) {
  const video::Format format = format_of(picture);
  for (int plane = 1; plane < kPlanes; ++plane) {
    const video::Plane from = planes[plane];
    const size_t row_bytes = format.row_bytes(plane);
    std::vector<std::byte>& whole = whole_chroma_[plane];
    whole.resize(format.plane_bytes(plane));
    planes[plane] = {whole.data(), static_cast<ptrdiff_t>(row_bytes), format.plane_size(plane)};
    if (from.data == nullptr || from.size.area() == 0) {
      video::fill_neutral(format, plane, whole.data());
      continue;
    }
    const size_t sample_bytes = format.sample_bytes();
    const size_t given_bytes = std::min(from.size.width * sample_bytes, row_bytes);
    for (int y = 0; y < planes[plane].size.height; ++y) {
      std::byte* row = &whole[y * row_bytes];
      std::memcpy(row, from.row<std::byte>(std::min(y, from.size.height - 1)), given_bytes);
      for (size_t at = given_bytes; at < row_bytes; ++at) row[at] = row[at - sample_bytes];
    }
  }
}

void PictureView::bring_home(const VmafPicture& picture, const CudaContext& home, bool needs_chroma,
                             video::Picture& planes) {
  home.synchronize();
  if (!primary_ && needs_chroma) {
    std::vector<unsigned char> chroma(2 * plane_bytes(picture, 1));
    home.copy(chroma.data(), picture.data[1], chroma.size());
    if (std::ranges::count(chroma, kUnwritten) == std::ssize(chroma))
      throw Error(
          "a metric reads chroma, but the program wrote only luma, as FFmpeg's libvmaf_cuda does; its "
          "libvmaf filter uses the GPU too");
  }
  if (!primary_) primary_ = home.primary();
  if (home == *primary_) return;
  if (!on_device_) on_device_ = primary_->allocate(bytes_of(picture), 0);
  home.copy(on_device_.get(), picture.data[0], needs_chroma ? bytes_of(picture) : plane_bytes(picture, 0));
  auto* next = static_cast<std::byte*>(on_device_.get());
  for (int plane = 0; plane < kPlanes; next += plane_bytes(picture, plane++)) planes[plane].data = next;
}

}  // namespace twinproof::libvmaf

using namespace twinproof::libvmaf;

int vmaf_picture_alloc(VmafPicture* picture, VmafPixelFormat format, unsigned depth, unsigned width,
                       unsigned height) {
  return guarded(true, [&] {
    VmafPicture& made = given(picture);
    const VmafPicture blank = blank_picture(format, depth, width, height);
    made = with_memory(blank, SpareMemory::zeros(bytes_of(blank)), std::nullopt);
  });
}

int vmaf_picture_unref(VmafPicture* picture) {
  if (picture == nullptr || picture->ref == nullptr) return -EINVAL;
  delete std::exchange(*picture, {}).ref;
  return 0;
}

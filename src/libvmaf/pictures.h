// These make libvmaf's pictures, and show them to a Session.
#pragma once

#include <optional>
#include <vector>

#include "kernels/video/core/pool.h"
#include "kernels/video/core/samples.h"
#include "libvmaf/cuda_context.h"
#include "libvmaf/interface.h"

struct VmafRef {
  std::shared_ptr<void> memory;
  /// This is set for device memory.
  std::optional<twinproof::libvmaf::CudaContext> home;
};

namespace twinproof::libvmaf {

/// A PictureStock hands out pictures of one format, and uses their memory again.
class PictureStock {
 public:
  /// The pictures lie in `home` if it is given, and otherwise on the host.
  PictureStock(VmafPixelFormat pixels, unsigned depth, unsigned width, unsigned height,
               const std::optional<CudaContext>& home);

  VmafPicture fetch() const;

 private:
  VmafPicture blank_;
  std::optional<CudaContext> home_;
  video::Pool<std::shared_ptr<void>> memory_;
};

/// Throws unless it can be scored. Grey counts as 4:2:0.
video::Format format_of(const VmafPicture& picture);

/// A PictureView serves one side of a clip.
class PictureView {
 public:
  /// The result lasts until the next call, or until the picture is released.
  video::LentPicture of(const VmafPicture& picture, bool needs_chroma);

 private:
  void complete_chroma(const VmafPicture& picture, video::Picture& planes);
  void bring_home(const VmafPicture& picture, const CudaContext& home, bool needs_chroma,
                  video::Picture& planes);

  std::array<std::vector<std::byte>, video::kPlanes> whole_chroma_;
  std::optional<CudaContext> primary_;
  std::shared_ptr<void> on_device_;
};

}  // namespace twinproof::libvmaf

#include "kernels/video/io/ffmpeg.h"

#include <fmt/format.h>

#include "base/shared_library.h"
#include "twinproof/error.h"
#include "twinproof/version.h"

namespace twinproof::video {

const FfmpegTable& load_ffmpeg() {
  const std::filesystem::path file = std::filesystem::absolute(base::module_folder() / "twinproof-ffmpeg.so");
  if (!std::filesystem::exists(file)) {
    throw Error(
        fmt::format("the FFmpeg module was not built (no {}); install libavformat-dev, libswscale-dev, "
                    "libffmpeg-nvenc-dev and libvdpau-dev, and build again",
                    file.string()));
  }
  const FfmpegTable* table = nullptr;
  try {
    table = base::SharedLibrary(file).function<const FfmpegTable*()>("twinproof_ffmpeg")();
  } catch (const Error& error) {
    throw Error(
        fmt::format("the FFmpeg module does not load ({}); install FFmpeg's libraries", error.what()));
  }
  if (std::string_view(table->version) != kVersion) {
    throw Error(fmt::format("{} belongs to twinproof {}, and this is {}; build both together", file.string(),
                            table->version, kVersion));
  }
  return *table;
}

}  // namespace twinproof::video

#include <vector>

#include "fuzz/targets.h"
#include "kernels/video/io/input.h"
#include "kernels/video/models/svm.h"

namespace twinproof::fuzz {

/// A whole stream, to its last frame.
void y4m(std::string_view bytes) {
  const std::string file = file_of(bytes);
  const auto input =
      video::open_planar_input(std::move(video::ByteSource::open_all(std::vector<std::string>{file})[0]), {});
  const video::Format format = input->format();
  std::string line = video::y4m_header(format);
  line.pop_back();
  require(video::parse_y4m_header(line).format == format, "a header that we write reads back");

  int64_t frames = 0;
  while (const auto frame = input->next({})) {
    require(format.plane_bytes(0) <= bytes.size(), "a frame fits in its file");
    std::array<std::vector<std::byte>, video::kPlanes> planes;
    for (int plane = 0; plane < video::kPlanes; ++plane) planes[plane].resize(format.plane_bytes(plane));
    input->load(*frame, {planes[0].data(), planes[1].data(), planes[2].data()});
    require(++frames <= input->most_frames(), "the bound on the number of frames holds");
  }
}

void libsvm(std::string_view bytes) {
  constexpr std::array kPoint = {0.1, 0.9, 0.5, 0.0, 1.0, 0.3};
  (void)video::Svm(bytes, kPoint.size()).predict(kPoint);
}

}  // namespace twinproof::fuzz

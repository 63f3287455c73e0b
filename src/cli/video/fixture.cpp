#include <filesystem>

#include "base/streams.h"
#include "cli/common/parser.h"
#include "kernels/video/core/format.h"
#include "kernels/video/io/synthetic.h"
#include "twinproof/error.h"

namespace twinproof::cli {

int fixture(Arguments arguments) {
  video::Format format{{576, 324}};
  std::string reference;
  std::string distorted;
  std::string chroma = "420";
  int frames = 24;
  int seed = 1;

  Parser parser("fixture",
                "Write a synthetic Y4M clip and a damaged copy of it. Every machine writes the same bytes.",
                "twinproof fixture ref.y4m dis.y4m --width 1920 --height 1080 --depth 10");
  parser.text("REFERENCE", "FILE", reference, "The clip");
  parser.text("DISTORTED", "FILE", distorted, "Its damaged copy");
  parser.whole("--width", format.size.width, 1, 16384, "In pixels");
  parser.whole("--height", format.size.height, 1, 16384, "In pixels");
  parser.whole("--frames", frames, 1, 1'000'000, "Its length");
  parser.whole("--depth", format.depth, 8, 16, "8, 10, 12 or 16 bits");
  parser.text("--chroma", "FORMAT", chroma, "420, 422 or 444 (420)");
  parser.whole("--seed", seed, 0, INT32_MAX, "Another seed gives another scene");
  if (!parser.parse(arguments)) return kFine;

  const auto layout = video::parse_chroma(chroma);
  if (!layout) throw Error("--chroma takes 420, 422 or 444, not '" + chroma + "'");
  std::error_code absent;
  const auto place_of = [&](const std::string& name) {
    return std::filesystem::weakly_canonical(base::link_target(std::filesystem::absolute(name)).parent_path(),
                                             absent) /
           base::link_target(name).filename();
  };
  if (reference.empty() || distorted.empty() || place_of(reference) == place_of(distorted) ||
      std::filesystem::equivalent(reference, distorted, absent)) {
    throw Error("give two different files to write; see twinproof fixture --help");
  }
  format.chroma = *layout;
  video::SyntheticClip{format, static_cast<uint32_t>(seed)}.write_y4m(frames, reference, distorted);
  return kFine;
}

}  // namespace twinproof::cli

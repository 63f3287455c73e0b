#include "kernels/video/io/y4m.h"

#include <fmt/format.h>

#include "base/text.h"
#include "twinproof/error.h"

namespace twinproof::video {
namespace {

void parse_layout(std::string_view layout, StreamHeader& header) {
  const bool grey = layout.starts_with("mono");
  const std::optional<Chroma> chroma = grey ? Chroma::k420 : parse_chroma(layout.substr(0, 3));
  std::string_view rest = chroma ? layout.substr(grey ? 4 : 3) : "";
  header.stored_planes = grey ? 1 : layout == "444alpha" ? 4 : kPlanes;
  if (layout == "420jpeg" || layout == "420mpeg2" || layout == "420paldv" || layout == "444alpha") rest = "";
  const std::string prefix = grey ? "" : "p";
  for (const int depth : {8, 10, 12, 16}) {
    if (chroma && rest == (depth == 8 ? "" : prefix + std::to_string(depth))) {
      header.format.chroma = *chroma;
      header.format.depth = depth;
      return;
    }
  }
  throw Error(
      fmt::format("the layout 'C{}' is not supported; convert it to 4:2:0, 4:2:2, 4:4:4 or grey with 8, 10, "
                  "12 or 16 bits",
                  base::one_line(layout)));
}

int parse_side(const std::string& tag) {
  const auto side = base::parse_number<int>(std::string_view(tag).substr(1));
  if (!side || *side < 1) throw Error(fmt::format("the tag '{}' is no positive size", base::one_line(tag)));
  // It is refused here, since a frame's byte count would overflow before check_limits is reached.
  if (*side > kLongestSide)
    throw Error(fmt::format("the tag '{}' is not supported: a side has 1 to {} pixels", tag, kLongestSide));
  return *side;
}

std::optional<double> parse_rate(std::string_view ratio) {
  const std::vector<std::string> terms = base::split(ratio, ':');
  const auto frames = base::parse_number<int64_t>(terms.front());
  const auto seconds = base::parse_number<int64_t>(terms.back());
  if (!frames || !seconds || *frames < 1 || *seconds < 1) return std::nullopt;
  return static_cast<double>(*frames) / static_cast<double>(*seconds);
}

}  // namespace

StreamHeader parse_y4m_header(std::string_view line) {
  StreamHeader header;
  for (const std::string& tag : base::split(base::trim(line.substr(kY4mMagic.size())), ' ')) {
    if (tag.starts_with('W')) header.format.size.width = parse_side(tag);
    if (tag.starts_with('H')) header.format.size.height = parse_side(tag);
    if (tag.starts_with('C')) parse_layout(tag.substr(1), header);
    if (tag.starts_with('F')) header.frame_rate = parse_rate(tag.substr(1));
    if (tag == "XCOLORRANGE=LIMITED") header.colour.range = Range::kLimited;
    if (tag == "XCOLORRANGE=FULL") header.colour.range = Range::kFull;
    if (tag == "It" || tag == "Ib" || tag == "Im") header.interlaced = true;
  }
  if (header.format.size.area() == 0) throw Error("the Y4M header needs both a W and an H tag");
  return header;
}

std::string y4m_header(const Format& format) {
  return fmt::format("{} W{} H{} F24:1 Ip A1:1 C{}{}\n", kY4mMagic, format.size.width, format.size.height,
                     chroma_name(format.chroma), format.depth > 8 ? fmt::format("p{}", format.depth) : "");
}

}  // namespace twinproof::video

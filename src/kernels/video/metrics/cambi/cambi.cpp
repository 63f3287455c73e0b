#include "kernels/video/metrics/cambi/cambi.h"

#include <fmt/format.h>

#include <cstring>
#include <deque>

#include "base/files.h"
#include "kernels/video/core/metric.h"
#include "kernels/video/metrics/cambi/visibility.h"
#include "twinproof/error.h"

namespace twinproof::video::cambi {
namespace {

constexpr auto kTransfers = std::to_array<std::string_view>({"bt1886", "pq"});  // as Transfer
constexpr int kUnset = 0;
constexpr double kUsualShare = 0.6;

constexpr std::array kOptions = {
    Option::word("cambi_eotf", "ceot", kTransfers),
    Option::integer("cambi_high_res_speedup", "hrs", 0, 0, 2160),
    Option::real("cambi_max_val", "cmxv", 1000, 0, 1000),
    Option::real("cambi_topk", "ctpk", kUsualShare, 0.0001, 1),
    Option::real("cambi_vis_lum_threshold", "vlt", 0, 0, 300),
    Option::integer("enc_bitdepth", "encbd", kUnset, 6, 16),
    Option::integer("enc_height", "ench", kUnset, 150, 7680),
    Option::integer("enc_width", "encw", kUnset, 180, 7680),
    Option::word("eotf", "eotf", kTransfers),
    Option::more_keys("full_ref"),
    Option::path("heatmaps_path"),
    Option::integer("max_log_contrast", "mlc", 2, 0, 5),
    Option::integer("src_height", "srch", kUnset, 200, 4320),
    Option::integer("src_width", "srcw", kUnset, 320, 7680),
    Option::real("topk", "topk", kUsualShare, 0.0001, 1),
    Option::real("tvi_threshold", "tvit", 0.019, 0.0001, 1),
    Option::integer("window_size", "ws", 65, 15, 127),
};

constexpr std::array kFeatures = {Feature{"Cambi_feature_cambi_score", "cambi"}};

/// Of the distorted picture, which is never enlarged, and of the reference.
std::array<Size, 2> working_sizes(const Options& options, Size picture) {
  constexpr int kLeastSide = 216;
  Size encoded{options.integer("enc_width"), options.integer("enc_height")};
  Size source{options.integer("src_width"), options.integer("src_height")};
  if (encoded.area() == kUnset || encoded.width > picture.width || encoded.height > picture.height)
    encoded = picture;
  if (source.area() == kUnset) source = picture;
  for (const Size size : {encoded, source}) {
    if (std::max(size.width, size.height) < kLeastSide) {
      throw Unsupported(fmt::format("it needs a width or a height of at least {}, and would work at {}x{}",
                                    kLeastSide, size.width, size.height));
    }
  }
  if (int64_t{source.width - encoded.width} * (source.height - encoded.height) < 0) {
    throw Unsupported(fmt::format(
        "the source size {}x{} is larger than the encoded size {}x{} one way and smaller the other; "
        "change src_width or src_height",
        source.width, source.height, encoded.width, encoded.height));
  }
  return {encoded, source};
}

bool starts_at_half_size(int speedup, Size size) {
  return (speedup == 1080 || speedup == 1440 || speedup == 2160) && size.area() >= speedup * speedup * 16 / 9;
}

/// `window_size` is the window's side at 3840 + 2160.
Side side_of(Size size, int window_size, bool half) {
  int window = window_size * (size.width + size.height) / 6000;
  if (half) window = (window + 1) / 2;
  const int blocks = (size.width / 64) * (size.height / 64);
  const Side side{size, window / 2, (15 + 3 * numeric::ceil_log2(blocks)) / 2};
  if (side.window() > kWidestWindow) {
    throw Unsupported(
        fmt::format("at {}x{} its window would be {} pixels wide, and the limit is {}; lower window_size",
                    size.width, size.height, side.window(), kWidestWindow));
  }
  return side;
}

Settings settings_of(const Options& options, const Format& format) {
  const std::array<Size, 2> sizes = working_sizes(options, format.size);
  const int encoded_depth = options.integer("enc_bitdepth");
  const bool pq = options.flag("cambi_eotf") || options.flag("eotf");
  Settings settings{
      .format = format,
      .side_count = options.flag("full_ref") ? 2 : 1,
      .undo_dither = (encoded_depth == kUnset ? format.depth : encoded_depth) < 10,
      .half = starts_at_half_size(options.integer("cambi_high_res_speedup"), sizes[0]),
      .heat_maps = !options.path("heatmaps_path").empty(),
      .pooled_share = options.real(options.real("topk") == kUsualShare ? "cambi_topk" : "topk"),
      .steps = visible_steps(1 << options.integer("max_log_contrast"), pq ? Transfer::kPq : Transfer::kBt1886,
                             options.real("tvi_threshold"), options.real("cambi_vis_lum_threshold"))};
  for (int side = 0; side < settings.side_count; ++side)
    settings.sides[side] = side_of(sizes[side], options.integer("window_size"), settings.half);
  return settings;
}

class Cambi final : public MetricWith<Settings> {
 public:
  Cambi(const Options& options, const Format& format)
      : MetricWith(settings_of(options, format)),
        most_(options.real("cambi_max_val")),
        map_folder_(options.path("heatmaps_path")) {}

  Needs needs() const override { return {first_planes(settings().side_count - 1), first_planes(1)}; }

  std::vector<std::string> sum_names() const override {
    std::vector<std::string> names;
    for (int side = 0; side < settings().side_count; ++side) {
      for (int scale = 0; scale < kScales; ++scale) {
        for (const char* part : {"whole", "fraction"})
          names.push_back(fmt::format("{}scale{}.{}", side == 0 ? "" : "source.", scale, part));
      }
    }
    return names;
  }

  size_t map_words() const override {
    if (!settings().heat_maps) return 0;
    return numeric::ceil_div(settings().map_offset(kScales) - settings().map_offset(0), sizeof(Sum));
  }

  void score(int64_t frame, std::span<const Sum> sums, ScoreWriter& scores) override {
    const double distorted = banding(sums, 0);
    scores.add("cambi", frame, std::min(distorted, most_));
    if (settings().side_count == 2) {
      const double source = banding(sums, 1);
      scores.add_without_suffix("cambi_source", frame, std::min(source, most_));
      scores.add_without_suffix("cambi_full_reference", frame, std::clamp(distorted - source, 0.0, most_));
    }
    if (settings().heat_maps) write_heat_maps(std::as_bytes(sums));
  }

  void finish(ScoreWriter& /*scores*/) override {
    for (base::AtomicFile& file : map_files_) file.commit();
  }

 private:
  double banding(std::span<const Sum> sums, int side) const {
    double weighted = 0;
    for (int scale = 0; scale < kScales; ++scale) {
      const std::span parts = sums.subspan(first_sum(side, scale));
      const double total =
          static_cast<double>(parts[kWhole]) + static_cast<double>(parts[kFraction]) / (1 << kFractionBits);
      weighted += total / static_cast<double>(settings().pooled(side, scale)) * (16 >> scale);
    }
    const int window = settings().sides[side].window();
    return weighted / (window * window);
  }

  void open_heat_maps() {
    base::make_folders(map_folder_);
    for (int scale = 0; scale < kScales; ++scale) {
      const Size size = settings().scale_size(0, scale);
      const std::filesystem::path file =
          map_folder_ / fmt::format("cambi_heatmap_scale_{}_{}x{}_16b.gray", scale, size.width, size.height);
      if (std::filesystem::is_symlink(file) && std::filesystem::is_regular_file(file))
        throw Error(file.string() +
                    " is a link, and a heat map would replace the file behind it; remove the link");
      map_files_.emplace_back(file);
    }
  }

  /// White is the largest contrast that the window allows.
  void write_heat_maps(std::span<const std::byte> words) {
    if (map_files_.empty()) open_heat_maps();
    const Steps& steps = settings().steps;
    const int window = settings().sides[0].window();
    const int largest = static_cast<int>(steps.of_size[steps.count].weight) * window * window / 4;
    const double gain = 65535.0 / std::max(largest, 1);
    for (int scale = 0; scale < kScales; ++scale) {
      const std::byte* map = &words[settings().map_offset(scale)];
      std::string bytes(2 * settings().scale_size(0, scale).area(), 0);
      for (size_t i = 0; i < bytes.size() / 2; ++i) {
        float contrast = 0;
        std::memcpy(&contrast, map + i * sizeof contrast, sizeof contrast);
        const int level = std::min(static_cast<int>(contrast * gain), 65535);
        bytes[2 * i] = static_cast<char>(level);
        bytes[2 * i + 1] = static_cast<char>(level >> 8);
      }
      map_files_[scale].write(bytes);
    }
  }

  double most_;
  std::filesystem::path map_folder_;
  std::deque<base::AtomicFile> map_files_;  // opened with the first frame
};

constexpr auto kGateOptions = std::to_array<std::string_view>({
    "window_size=127",
    "window_size=15..127",
    "topk=0.0001..0.05",
    "topk=1",
    "max_log_contrast=0..5",
    "max_log_contrast=5:tvi_threshold=0.0001:window_size=127",
    "eotf=pq:cambi_vis_lum_threshold=0..5",
    "enc_bitdepth=8",
    "enc_bitdepth=10",
    "enc_width=216..250:enc_height=150",
    "full_ref=true",
    "full_ref=true:src_width=400..500:src_height=220..280",
    "heatmaps_path=never_written",
    "window_size=127@11990x9",
    "window_size=127:max_log_contrast=5@5x3000",
    "cambi_high_res_speedup=1080:cambi_vis_lum_threshold=0.06@1923x1081",
});
constexpr std::array kGateWidths = {250, 256, 316, 512, 960};
constexpr std::array kGateHeights = {16, 24, 128, 272};

}  // namespace

MetricInfo info() {
  return {
      "cambi", kOptions, kFeatures, configure<Cambi>, {kGateOptions, kGateWidths, kGateHeights, {320, 180}}};
}

}  // namespace twinproof::video::cambi

// These functions present a ScoreResult: as the logs and the summary of `vmaf`, and as a plot.
#pragma once

#include "base/files.h"
#include "kernels/video/clips/selection.h"
#include "kernels/video/models/model.h"

namespace twinproof::video {

struct MetricInstance {
  std::string name;
  std::string suffix;  // Its options add this to its keys.
};

/// A ScoreResult holds all that a log or a plot says about one run.
struct ScoreResult {
  Format format;
  std::string backend;
  std::vector<MetricInstance> metrics;
  Scores scores;
  /// With --sums, these are the sums of each reported frame, one frame after the other.
  std::vector<std::string> sum_names;
  std::vector<Sum> sums;
  std::vector<Model> models;
  double frames_per_second = 0;
  double uploads_per_frame = 0;
  /// So many frames of each clip lie before frame 0.
  std::array<int64_t, 2> skipped{};
  Remarks remarks;
  /// Each key is pooled at these too, from 0 to 100.
  std::vector<double> percentiles;
};

enum class LogFormat : uint8_t { kXml, kJson, kCsv, kSub };

/// A Precision says how values are printed.
class Precision {
 public:
  /// The default is libvmaf's: six decimals, or sixteen where six would hide a fraction altogether.
  Precision() = default;
  /// `text` is as --precision takes it: 1 to 17 significant digits, `max`, `full` or `legacy`.
  explicit Precision(std::string_view text);

  /// The summary lines never have the sixteen decimals.
  std::string operator()(double value, bool in_summary = false) const;

 private:
  int significant_digits_ = 0;
  bool always_six_decimals_ = false;
};

/// Returns a line with the mean of each model, and then one with each collection's interval.
std::string summary_lines(const ScoreResult& result, const Precision& precision);

void write_log(const ScoreResult& result, LogFormat format, const Precision& precision,
               base::AtomicFile& file);

/// Returns one self-contained HTML page that shows each score over time, with its worst frames. Its size
/// does not grow with the length of the clip.
std::string plot_page(const ScoreResult& result, const ClipSelection& clips);

}  // namespace twinproof::video

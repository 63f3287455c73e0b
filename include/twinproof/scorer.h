// A Scorer runs the metrics and models of `twinproof score` on frames in host or device memory, and
// score_files does so on two files.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "twinproof/device_ref.h"
#include "twinproof/error.h"
#include "twinproof/tensor.h"

namespace twinproof {

enum class ChromaFormat : uint8_t { k420, k422, k444 };

/// The format is planar YUV. A subsampled side of odd length rounds up.
struct VideoFormat {
  int width = 0;
  int height = 0;
  /// The depth is 8, 10, 12 or 16 bits. Above 8, a sample is the low bits of a uint16_t.
  int depth = 8;
  ChromaFormat chroma = ChromaFormat::k420;
};

enum class MemoryKind : uint8_t { kHost, kDevice };

/// A FrameView owns nothing. A plane that no metric reads may be left null.
struct FrameView {
  /// The top rows of Y, Cb and Cr, at any alignment.
  std::array<const void*, 3> planes = {};
  /// A pitch is the bytes from one row to the next. It is negative for a picture that is stored bottom up.
  std::array<std::ptrdiff_t, 3> pitches = {};
  /// Device memory is that of the scorer's GPU.
  MemoryKind memory = MemoryKind::kHost;
  /// Device memory is read after the work so far on this stream, or else on that of the scorer's device.
  /// Without either, the work that writes it must have finished.
  std::optional<void*> stream = {};
};

struct TWINPROOF_API ScoreSeries {
  std::vector<double> frames;
  double min = 0;
  double max = 0;
  double mean = 0;
  double harmonic_mean = 0;

  /// Interpolates between the two nearest frames in order. Throws Error unless `percent` is from 0 to 100.
  [[nodiscard]] double percentile(double percent) const;
};

/// The keys are those of the command's logs, such as "vmaf", "psnr_y" and, for the whole clip, "apsnr_y".
struct ClipScores {
  std::map<std::string, ScoreSeries> metrics;
  std::map<std::string, double> aggregates;
  std::string backend = {};
  /// These say what was done to two files to compare them, and what is doubtful about them.
  std::vector<std::string> conversions = {};
  std::vector<std::string> warnings = {};
};

/// A VideoModel is a model file that has been read and checked. Any number of scorers may share it.
class TWINPROOF_API VideoModel {
 public:
  /// `parameters` is as --model takes it. Throws Error if the file is missing or unsound.
  explicit VideoModel(const std::string& parameters);

  /// The name is the key of the model's score.
  [[nodiscard]] std::string name() const;

 private:
  friend class Scorer;
  struct State;
  std::shared_ptr<const State> state_;
};

/// A Scorer scores one pair of clips, with the same bits on every backend. It serves one thread at a time;
/// separate scorers are independent.
class TWINPROOF_API Scorer {
 public:
  /// Each member is as the flag of that name takes it.
  struct Options {
    std::vector<std::string> models = {"version=vmaf_v0.6.1"};
    std::vector<std::string> features = {};
    std::string backend = "auto";
    /// 0 stands for every core.
    int threads = 0;
    /// Frames 0, N, 2N and so on are reported, with the values that a full run gives them.
    int subsample = 1;
    /// This chooses a GPU other than the first, and may give the stream that writes device frames.
    DeviceRef device = {};
  };

  /// Leaves the format for `start`. Throws Error for an unknown name or a missing model.
  explicit Scorer(const Options& options);
  /// Also calls `start`.
  Scorer(const VideoFormat& format, const Options& options);
  Scorer(Scorer&& other) noexcept;
  Scorer& operator=(Scorer&& other) noexcept;
  ~Scorer();

  /// These add to the models and features of the options. They throw Error after `start`.
  void add_model(const VideoModel& model);
  void add_feature(const std::string& feature);

  /// Gives the format, once, and opens the backend. Throws Error for a format that a metric cannot take, or
  /// for a named backend that is absent.
  void start(const VideoFormat& format);

  /// Returns the backend in use, such as "cpu" or "cuda", and never "auto". It is empty before `start`.
  [[nodiscard]] std::string backend() const;

  /// Copies the next pair and scores it in the background, so its memory is free on return. Throws Error for
  /// a missing plane, overlapping rows, a sample above the depth, or device memory without a GPU backend; the
  /// pair then counts as never pushed.
  void push(const FrameView& reference, const FrameView& distorted);

  /// Does the same for frames of one plane, Y, or of three. Each has rows of 8-bit or 16-bit integers, and
  /// `depth` is needed for the latter. Unless `start` was called, the first pair gives the format, and the
  /// device that holds it.
  void push_planes(std::span<const TensorView> reference, std::span<const TensorView> distorted,
                   int depth = 0);

  /// Returns a key's final value for one frame, or nothing while that depends on a pair yet to be pushed. It
  /// waits only for the pairs that it needs. Throws Error for a key or a frame that will never have a value.
  [[nodiscard]] std::optional<double> score(const std::string& key, int64_t frame);

  /// Does the same for the reported frames from `first` to `last`, both included, and pools them.
  [[nodiscard]] std::optional<ScoreSeries> pooled(const std::string& key, int64_t first, int64_t last);

  /// Ends the clip, which settles the scores of its last frames. Throws Error if there was no frame.
  /// Afterwards the scorer takes no more, but `score` and `pooled` still answer.
  [[nodiscard]] ClipScores finish();

 private:
  class State;
  std::unique_ptr<State> state_;
};

/// Each member is as the flag of `twinproof score` with that name, and has no effect while it is 0 or empty.
struct ClipFiles {
  static constexpr int kUsualSync = 120;

  std::filesystem::path reference;
  std::filesystem::path distorted;
  /// The format of raw YUV.
  std::optional<VideoFormat> raw = {};
  int64_t frame_skip_ref = 0;
  int64_t frame_skip_dist = 0;
  int64_t frame_cnt = 0;
  bool shortest = false;
  int sync = 0;
  std::string scale = {};
  std::string crop = {};
  std::string tags_ref = {};
  std::string tags_dist = {};
  bool as_stored = false;
};

/// Throws Error for what `twinproof score` refuses. The calling thread asks `keep_going` about ten times a
/// second, if it is given, and false ends the run with an Error.
[[nodiscard]] TWINPROOF_API ClipScores score_files(const ClipFiles& files, const Scorer::Options& options,
                                                   const std::function<bool()>& keep_going = {});

}  // namespace twinproof

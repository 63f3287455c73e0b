// The metrics and models of `twinproof score`, on frames in host or device memory.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "twinproof/error.h"

namespace twinproof {

enum class ChromaFormat : uint8_t { k420, k422, k444 };

/// Planar YUV. A subsampled side of odd length rounds up.
struct VideoFormat {
  int width = 0;
  int height = 0;
  /// 8, 10, 12 or 16 bits. Above 8, a sample is the low bits of a uint16_t.
  int depth = 8;
  ChromaFormat chroma = ChromaFormat::k420;
};

enum class MemoryKind : uint8_t { kHost, kDevice };

/// It owns nothing. A plane that no metric reads may be left null.
struct FrameView {
  /// The top rows of Y, Cb and Cr, at any alignment.
  std::array<const void*, 3> planes = {};
  /// Bytes from one row to the next; negative for a picture that is stored bottom up.
  std::array<std::ptrdiff_t, 3> pitches = {};
  /// Device memory is that of the scorer's GPU, and the work that writes it must have finished.
  MemoryKind memory = MemoryKind::kHost;
};

struct ScoreSeries {
  std::vector<double> frames;
  double min = 0;
  double max = 0;
  double mean = 0;
  double harmonic_mean = 0;
};

/// Under the keys of the command's logs, such as "vmaf", "psnr_y" and, for the whole clip, "apsnr_y".
struct ClipScores {
  std::map<std::string, ScoreSeries> metrics;
  std::map<std::string, double> aggregates;
};

/// Scores one pair of clips, with the same bits on every backend. It serves one thread at a time; separate
/// scorers are independent.
class TWINPROOF_API Scorer {
 public:
  /// Each as the flag of that name takes it.
  struct Options {
    std::vector<std::string> models = {"version=vmaf_v0.6.1"};
    std::vector<std::string> features = {};
    std::string backend = "auto";
    /// 0 for every core.
    int threads = 0;
  };

  /// Throws Error for an unknown name, a missing model, a format that a metric cannot take, or a named
  /// backend that is absent.
  Scorer(const VideoFormat& format, const Options& options);
  Scorer(Scorer&& other) noexcept;
  Scorer& operator=(Scorer&& other) noexcept;
  ~Scorer();

  /// The one in use, such as "cpu" or "cuda"; never "auto".
  [[nodiscard]] std::string backend() const;

  /// Copies the next pair and scores it in the background, so its memory is free on return. Throws Error for
  /// a missing plane, overlapping rows, a sample above the depth, or device memory without a GPU backend; the
  /// pair then counts as never pushed.
  void push(const FrameView& reference, const FrameView& distorted);

  /// Ends the clip: some scores depend on later frames. Throws Error if there was no frame. Afterwards the
  /// scorer takes no more.
  [[nodiscard]] ClipScores finish();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace twinproof

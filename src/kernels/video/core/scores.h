#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace twinproof::video {

struct Pooled {
  double min = 0;
  double max = 0;
  double mean = 0;
  double harmonic_mean = 0;

  /// There must be at least one value.
  static Pooled of(std::span<const double> values);
};

/// Interpolates between the two nearest values in order, as NumPy does by default. There must be at least
/// one.
double percentile_of(std::vector<double> values, double percent);

/// A Column holds the values of one key. Element i belongs to frame i · stride.
struct Column {
  std::string key;
  std::vector<double> values;

  /// This NaN, which no arithmetic gives, stands for a frame that has no value.
  static constexpr uint64_t kAbsentBits = 0x7FF8'0000'DEAD'0000;
  static bool is_absent(double value) { return std::bit_cast<uint64_t>(value) == kAbsentBits; }

  Pooled pooled() const { return Pooled::of(values); }
};

/// Scores holds the results of one clip, with keys in the order they first got a value.
class Scores {
 public:
  /// Keeps every `stride`-th frame and ignores the others.
  explicit Scores(int64_t stride = 1) : stride_(stride) {}

  /// Each key's frames must come in order.
  void add(const std::string& key, int64_t frame, double value);
  /// Takes frames in any order, and leaves those before `frame` absent if they have no value yet.
  void put(const std::string& key, int64_t frame, double value);
  /// Moves a key that has a value behind all others, as libvmaf lists those that it writes at the end.
  void list_last(std::string_view key);
  void add_aggregate(std::string key, double value) { aggregates_.emplace_back(std::move(key), value); }

  int64_t stride() const { return stride_; }
  /// Returns the length of the longest column.
  size_t rows() const { return rows_; }
  const std::vector<Column>& columns() const { return columns_; }
  const std::vector<std::pair<std::string, double>>& aggregates() const { return aggregates_; }

  bool has(std::string_view key, int64_t frame) const;
  /// Returns null if there is no such key.
  const Column* find(std::string_view key) const;

 private:
  std::vector<double>& values_of(const std::string& key);

  int64_t stride_;
  size_t rows_ = 0;
  std::vector<Column> columns_;
  std::vector<std::pair<std::string, double>> aggregates_;
};

/// A metric writes its base keys through a ScoreWriter, which adds the suffix of its options.
class ScoreWriter {
 public:
  ScoreWriter(Scores& scores, std::string_view suffix) : scores_(&scores), suffix_(suffix) {}

  void add(std::string key, int64_t frame, double value) { scores_->add(key += suffix_, frame, value); }
  void add_without_suffix(const std::string& key, int64_t frame, double value) {
    scores_->add(key, frame, value);
  }
  void list_last(std::string key) { scores_->list_last(key += suffix_); }
  void add_aggregate(std::string key, double value) { scores_->add_aggregate(key += suffix_, value); }

 private:
  Scores* scores_;
  std::string_view suffix_;
};

}  // namespace twinproof::video

#pragma once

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

/// A Column holds the values of one key. Element i belongs to frame i · stride.
struct Column {
  std::string key;
  std::vector<double> values;

  Pooled pooled() const { return Pooled::of(values); }
};

/// Scores holds the results of one clip, with keys in the order they first got a value.
class Scores {
 public:
  /// Keeps every `stride`-th frame and ignores the others.
  explicit Scores(int64_t stride = 1) : stride_(stride) {}

  /// Each key's frames must come in order.
  void add(const std::string& key, int64_t frame, double value);
  /// Moves a key that has a value behind all others, as libvmaf lists those that it writes at the end.
  void list_last(std::string_view key);
  void add_aggregate(std::string key, double value) { aggregates_.emplace_back(std::move(key), value); }

  int64_t stride() const { return stride_; }
  size_t rows() const { return columns_.empty() ? 0 : columns_.front().values.size(); }
  const std::vector<Column>& columns() const { return columns_; }
  const std::vector<std::pair<std::string, double>>& aggregates() const { return aggregates_; }

  /// Returns null if there is no such key.
  const Column* find(std::string_view key) const;

 private:
  int64_t stride_;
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

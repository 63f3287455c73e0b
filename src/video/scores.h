#pragma once

#include <cstdint>
#include <map>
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
};

/// The values of one key: element i belongs to frame i · stride.
struct Column {
  std::string key;
  std::vector<double> values;

  /// There must be at least one value.
  Pooled pooled() const;
};

/// The results of one clip, with keys in the order they first got a value.
class Scores {
 public:
  /// Keeps every `stride`-th frame and ignores the others.
  explicit Scores(int64_t stride = 1) : stride_(stride) {}

  /// Each key's frames must come in order.
  void add(const std::string& key, int64_t frame, double value);
  void add_aggregate(std::string key, double value) { aggregates_.emplace_back(std::move(key), value); }

  int64_t stride() const { return stride_; }
  size_t rows() const { return columns_.empty() ? 0 : columns_.front().values.size(); }
  const std::vector<Column>& columns() const { return columns_; }
  const std::vector<std::pair<std::string, double>>& aggregates() const { return aggregates_; }

  /// Null if there is no such key.
  const Column* find(std::string_view key) const;

 private:
  int64_t stride_;
  std::vector<Column> columns_;
  std::map<std::string, size_t, std::less<>> index_;
  std::vector<std::pair<std::string, double>> aggregates_;
};

/// Where one metric writes: it gives base keys, and its options' suffix is added here.
class ScoreWriter {
 public:
  ScoreWriter(Scores& scores, std::string_view suffix) : scores_(&scores), suffix_(suffix) {}

  void add(std::string key, int64_t frame, double value) { scores_->add(key += suffix_, frame, value); }
  void add_without_suffix(const std::string& key, int64_t frame, double value) {
    scores_->add(key, frame, value);
  }
  void add_aggregate(std::string key, double value) { scores_->add_aggregate(key += suffix_, value); }

 private:
  Scores* scores_;
  std::string_view suffix_;
};

}  // namespace twinproof::video

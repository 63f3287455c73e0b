#include "video/scores.h"

#include "twinproof/error.h"

namespace twinproof::video {

Pooled Column::pooled() const {
  Pooled pooled{values.front(), values.front()};
  double sum = 0;
  double inverses = 0;
  for (const double value : values) {
    if (value < pooled.min) pooled.min = value;
    if (value > pooled.max) pooled.max = value;
    sum += value;
    inverses += 1 / (value + 1);
  }
  const auto count = static_cast<double>(values.size());
  pooled.mean = sum / count;
  pooled.harmonic_mean = count / inverses - 1;
  return pooled;
}

void Scores::add(const std::string& key, int64_t frame, double value) {
  if (frame % stride_ != 0) return;
  const auto [place, is_new] = index_.try_emplace(key, columns_.size());
  if (is_new) columns_.push_back({key, {}});
  std::vector<double>& values = columns_[place->second].values;
  if (std::cmp_not_equal(values.size(), frame / stride_)) {
    throw Error("two results would be written under the key " + key +
                "; give the model another name=, or request the metric once");
  }
  values.push_back(value);
}

const Column* Scores::find(std::string_view key) const {
  const auto place = index_.find(key);
  return place == index_.end() ? nullptr : &columns_[place->second];
}

}  // namespace twinproof::video

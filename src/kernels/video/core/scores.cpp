#include "kernels/video/core/scores.h"

#include <algorithm>

#include "twinproof/error.h"

namespace twinproof::video {

Pooled Pooled::of(std::span<const double> values) {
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
  const auto place = std::ranges::find(columns_, key, &Column::key);
  std::vector<double>& values =
      (place == columns_.end() ? columns_.emplace_back(Column{key}) : *place).values;
  if (std::cmp_not_equal(values.size(), frame / stride_)) {
    throw Error("two results would be written under the key " + key +
                "; give the model another name=, or request the metric once");
  }
  values.push_back(value);
}

void Scores::list_last(std::string_view key) {
  const auto place = std::ranges::find(columns_, key, &Column::key);
  if (place != columns_.end()) std::rotate(place, place + 1, columns_.end());
}

const Column* Scores::find(std::string_view key) const {
  const auto place = std::ranges::find(columns_, key, &Column::key);
  return place == columns_.end() ? nullptr : &*place;
}

}  // namespace twinproof::video

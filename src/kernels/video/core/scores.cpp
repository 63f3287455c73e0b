#include "kernels/video/core/scores.h"

#include <algorithm>
#include <cmath>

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

double percentile_of(std::vector<double> values, double percent) {
  if (std::ranges::any_of(values, [](double value) { return std::isnan(value); })) return NAN;
  std::ranges::sort(values);
  const double place = percent / 100 * static_cast<double>(values.size() - 1);
  const double below = values.at(static_cast<size_t>(std::floor(place)));
  const double above = values.at(static_cast<size_t>(std::ceil(place)));
  return below == above || std::isinf(below) ? below : below + (place - std::floor(place)) * (above - below);
}

std::vector<double>& Scores::values_of(const std::string& key) {
  const auto place = std::ranges::find(columns_, key, &Column::key);
  return (place == columns_.end() ? columns_.emplace_back(Column{key}) : *place).values;
}

void Scores::put(const std::string& key, int64_t frame, double value) {
  if (frame % stride_ != 0) return;
  std::vector<double>& values = values_of(key);
  const auto row = static_cast<size_t>(frame / stride_);
  values.resize(std::max(values.size(), row + 1), std::bit_cast<double>(Column::kAbsentBits));
  values[row] = value;
  rows_ = std::max(rows_, values.size());
}

void Scores::add(const std::string& key, int64_t frame, double value) {
  if (frame % stride_ != 0) return;
  std::vector<double>& values = values_of(key);
  if (std::cmp_not_equal(values.size(), frame / stride_)) {
    throw Error("two results would be written under the key " + key +
                "; give the model another name=, or request the metric once");
  }
  values.push_back(value);
  rows_ = std::max(rows_, values.size());
}

void Scores::list_last(std::string_view key) {
  const auto place = std::ranges::find(columns_, key, &Column::key);
  if (place != columns_.end()) std::rotate(place, place + 1, columns_.end());
}

bool Scores::has(std::string_view key, int64_t frame) const {
  const Column* column = find(key);
  return column != nullptr && frame / stride_ < std::ssize(column->values) &&
         !Column::is_absent(column->values[frame / stride_]);
}

const Column* Scores::find(std::string_view key) const {
  const auto place = std::ranges::find(columns_, key, &Column::key);
  return place == columns_.end() ? nullptr : &*place;
}

}  // namespace twinproof::video

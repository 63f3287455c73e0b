// All that the program knows about a metric. docs/kernels.md shows how to add one.
#pragma once

#include <bitset>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "kernels/video/core/kernel.h"
#include "kernels/video/core/options.h"
#include "kernels/video/core/scores.h"
#include "twinproof/error.h"

namespace twinproof::video {

/// Bit p stands for plane p.
using PlaneSet = std::bitset<kPlanes>;

constexpr PlaneSet first_planes(int count) { return {(1ULL << count) - 1}; }

struct Needs {
  PlaneSet reference;
  PlaneSet distorted;
  /// The kernel reads this many earlier frames. It skips the first `history` frames, whose sums are zero.
  int history = 0;
  /// The kernel also runs on the frames that --subsample leaves out. A history requires this.
  bool every_frame = false;
};

/// A Metric scores one clip, with its options and format fixed. The step from sums to scores is here, so it
/// is the same code for every backend.
class Metric {
 public:
  virtual ~Metric() = default;

  virtual Needs needs() const = 0;
  /// Returns one name for each sum that the kernels produce.
  virtual std::vector<std::string> sum_names() const = 0;
  /// This many words follow the named sums, for results that are a picture, such as heat maps.
  virtual size_t map_words() const { return 0; }

  virtual std::unique_ptr<HostKernel> reference() const = 0;
  virtual std::unique_ptr<HostKernel> simd() const = 0;
  /// A module makes the GPU twin from these bytes.
  virtual std::span<const std::byte> settings_bytes() const = 0;

  /// Frames come in order. Each value is written as soon as the frames that it depends on have come.
  virtual void score(int64_t frame, std::span<const Sum> sums, ScoreWriter& scores) = 0;
  /// Writes the values that depend on where the clip ends.
  virtual void finish(ScoreWriter& /*scores*/) {}
};

/// Every metric derives from this. Its kernels are made from one plain struct, by the functions
/// `make_reference` and `make_simd` in that struct's namespace.
template <class Settings>
class MetricWith : public Metric {
 public:
  explicit MetricWith(const Settings& settings) : settings_(settings) {}

  std::unique_ptr<HostKernel> reference() const final { return make_reference(settings_); }
  std::unique_ptr<HostKernel> simd() const final { return make_simd(settings_); }
  std::span<const std::byte> settings_bytes() const final { return std::as_bytes(std::span(&settings_, 1)); }

 protected:
  const Settings& settings() const { return settings_; }

 private:
  Settings settings_;
};

/// A Feature is a key that models can read, under the name that model files use for it.
struct Feature {
  std::string_view model_name;
  std::string_view key;
};

/// A Gate tells `twinproof parity` where to look for a metric's faults. It finds the smallest sizes itself.
struct Gate {
  /// These option sets, as --feature takes them, together reach every path of every kernel. A value may be
  /// a range, `LOW..HIGH`. Each set is run alone, and random cases join several; but one that ends in
  /// `@WIDTHxHEIGHT` is only run alone, at that size.
  std::span<const std::string_view> options;
  /// A tile or a block of one of the twins ends at each of these luma widths and heights.
  std::span<const int> widths;
  std::span<const int> heights;
  /// Every stage has work to do at this size, in 4:2:0 too.
  Size busy{256, 144};
};

/// A metric cannot take this format with its options, but could take another.
class Unsupported : public Error {
 public:
  explicit Unsupported(const std::string& message) : Error(message) {}
};

struct MetricInfo {
  std::string_view name;
  std::span<const Option> options;
  std::span<const Feature> features;
  /// Throws Unsupported for the format, and a plain Error for options that are wrong with any format.
  std::unique_ptr<Metric> (*configure)(const Options&, const Format&);
  Gate gate;
};

template <class ConcreteMetric>
std::unique_ptr<Metric> configure(const Options& options, const Format& format) {
  return std::make_unique<ConcreteMetric>(options, format);
}

using MetricTable = std::span<const MetricInfo>;

/// A MetricRequest asks for a metric with its options, before the format is known.
struct MetricRequest {
  const MetricInfo* info;
  Options options;
};

/// Throws Unsupported, naming the minimum, unless both sides of `plane` reach `least`.
void require_size(const Format& format, int plane, int least);

}  // namespace twinproof::video

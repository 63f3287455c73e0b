// Which fixtures and options a metric is tried on.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "kernels/parity/fixture.h"
#include "kernels/video/core/metric.h"

namespace twinproof::parity {

struct Case {
  Fixture fixture;
  std::vector<std::string> options;  // each NAME=VALUE

  /// Throws if the metric refuses this case.
  std::unique_ptr<video::Metric> configure(const video::MetricInfo& info) const;
  bool is_accepted_by(const video::MetricInfo& info) const;
};

/// `count` cases that the metric accepts. The planned ones come first, their kinds taking turns so that even
/// a few cover much; random ones follow. Throws if the metric has no gate, or refuses one of its option sets.
std::vector<Case> cases_for(const video::MetricInfo& info, int count, uint32_t seed);

/// The simplest case that can be reached from `failing` through cases that also fail.
Case shrink(const video::MetricInfo& info, Case failing, const std::function<bool(const Case&)>& fails);

}  // namespace twinproof::parity

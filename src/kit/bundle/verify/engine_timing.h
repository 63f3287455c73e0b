// This makes a step of the kernel times that a server reports, and judges them against a baseline.
#pragma once

#include <functional>

#include "devices/discovery.h"
#include "kit/bundle/tree/tensors.h"
#include "kit/report/results.h"

namespace twinproof::bundle {

struct EngineTiming {
  bool is_wanted = true;
  std::optional<double> max_slowdown = std::nullopt;
  /// The results of an earlier run, by test.
  std::optional<std::map<std::string, report::EntryResult>> baseline = std::nullopt;

  /// `samples` are those of the first call, and `more` makes another. `device` may be null. Throws if
  /// max_slowdown cannot be decided.
  report::StepResult step(const Case& loaded, const Tensors& outputs, const devices::Device* device,
                          std::vector<double> samples,
                          const std::function<std::vector<double>()>& more) const;
};

}  // namespace twinproof::bundle

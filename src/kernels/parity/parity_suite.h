// The built-in kernels as a suite for kit/run/driver.h. An entry is one metric or operation on one backend.
// `run_gate` makes its cases (cases.h, graph_cases.h), runs them on each `Target`, and shrinks a failure;
// matrix.h prints the results.
#pragma once

#include "devices/choice.h"
#include "kernels/parity/gate.h"
#include "kit/run/suite.h"

namespace twinproof::parity {

struct Selection {
  /// Globs over the names. With neither, it takes all that the replayed case, if there is one, can be of.
  run::Words metrics;
  run::Words operations;
  /// None stands for the usual ones.
  run::Words backends;
  /// These run too, and must be there.
  run::Words required;
};

class ParitySuite final : public run::Suite {
 public:
  /// Throws for an unknown name. `rules` choose the device and the lock of each GPU backend.
  ParitySuite(video::MetricTable metrics, const Selection& selection, GateSettings settings,
              std::vector<devices::Rules> rules);

  const run::Words& backends() const { return backends_; }

  const run::Outline& outline() const override { return outline_; }
  std::string fingerprint() const override;
  std::string recipe_of(size_t place, run::Provenance& provenance) override;

  /// Throws if a required backend is absent, or if a device computes wrongly.
  std::map<std::string, report::BackendRecord> open(const run::Context& context,
                                                    const std::vector<size_t>& places) override;
  report::EntryResult run(size_t place) override;

 private:
  std::shared_ptr<void> take_turn(const std::string& row, const std::string& backend) const;
  void run_from(size_t place);

  video::MetricTable metrics_;
  GateSettings settings_;
  std::vector<devices::Rules> rules_;
  run::Words backends_;
  run::Words required_;
  run::Outline outline_;
  const run::Context* context_ = nullptr;
  std::set<size_t> places_;
  std::map<std::string, Target> targets_;
  std::map<std::string, std::string> locks_;  // by backend
  /// The backends of one kernel share the work of its reference, so the first entry finds the others' cells.
  std::map<size_t, Cell> cells_;
};

}  // namespace twinproof::parity

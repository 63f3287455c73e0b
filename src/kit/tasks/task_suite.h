// Twins that are not trusted, as a suite for kit/run/driver.h. An entry is one twin. The suite keeps one
// Python process warm, the judge (python/twinproof/judge.py), which starts a fresh process for each twin.
#pragma once

#include "base/worker.h"
#include "kit/run/entry_log.h"
#include "kit/run/suite.h"
#include "kit/tasks/pairs.h"

namespace twinproof::tasks {

struct Settings {
  std::string python;
  /// "cpu", or a GPU backend and perhaps a device's id, as in "cuda:1".
  std::string device;
  double timeout = 0;
  /// In bytes, on the host and on the device each. 0 stands for half of the host's and all of the device's.
  uint64_t memory = 0;
  /// Without one, each twin gets a secret one.
  std::optional<uint64_t> seed;
  std::string precision;
  run::Words fixed;
  run::Words mutates;
  run::Words without;
  bool is_timed = true;
  bool is_cold = true;
  /// Whether the results are kept, so that the files beside the tasks and the twins must be watched.
  bool watches_folders = false;
};

class TaskSuite final : public run::Suite {
 public:
  /// `rules` choose the device and its lock.
  TaskSuite(std::vector<Pair> pairs, Settings settings, std::vector<devices::Rules> rules);

  const std::string& backend() const { return backend_; }

  const run::Outline& outline() const override { return outline_; }
  std::string fingerprint() const override;
  std::string recipe_of(size_t place, run::Provenance& provenance) override;
  run::Words selection_of(const report::EntryResult& entry) const override;

  /// Throws if the device is absent.
  std::map<std::string, report::BackendRecord> open(const run::Context& context,
                                                    const std::vector<size_t>& places) override;
  report::EntryResult run(size_t place) override;

 private:
  std::string options_text() const;
  void judge(const Pair& pair, run::EntryLog& log, report::EntryResult& result);

  std::vector<Pair> pairs_;
  Settings settings_;
  std::vector<devices::Rules> rules_;
  std::string backend_;
  run::Outline outline_;
  const run::Context* context_ = nullptr;
  devices::Choice choice_;
  std::optional<base::Worker> judge_;
  std::map<std::string, uint64_t> seeds_;  // by row
};

}  // namespace twinproof::tasks

// A bundle tree's tests as work for shards and Slurm jobs.
#pragma once

#include "cli/bundle_verify_flags.h"

namespace twinproof::cli {

/// The tests that this process is to verify, or to submit.
struct TestShare {
  std::vector<bundle::Test> tests;
  /// Of a divided run: those tests' entries, and the whole run's fingerprint.
  cluster::Work work;
  std::optional<report::Shard> shard;
};

TestShare share_of(const VerifyFlags& f, const std::vector<bundle::Test>& all);

/// A job uses the device that it was given and its node's locks, and finds the data that its run has pulled.
void become_job(VerifyFlags& f);

/// Submits `command`, our own, as jobs, gathers their results into `frame`, and writes the reports.
report::RunResult verify_on_slurm(const VerifyFlags& f, TestShare share, const std::filesystem::path& out,
                                  const retest::Words& command, report::RunResult frame, Progress& progress);

}  // namespace twinproof::cli

// A ledger's plan as work for shards and Slurm jobs.
#pragma once

#include "cli/cluster_flags.h"

namespace twinproof::cli {

cluster::Work work_of(const retest::Plan& plan, const std::string& fingerprint);

/// As retest::run_plan.
report::RunResult run_on_slurm(const retest::Plan& plan, const retest::RunSettings& settings,
                               const std::string& fingerprint, const ClusterFlags& flags, Progress& progress);

}  // namespace twinproof::cli

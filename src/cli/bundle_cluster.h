// A bundle tree's tests as work for shards and Slurm jobs.
#pragma once

#include "bundle/tree.h"
#include "cli/cluster_flags.h"

namespace twinproof::cli {

/// `settings` are all that judges the tests, in words.
cluster::Work work_of(const std::vector<bundle::Test>& tests, const std::string& subject,
                      const retest::Words& settings);

/// For each test, a hash of `settings`, of the files beside it, and of what the `engine` command runs and
/// names.
retest::Words stamps_of(const std::vector<bundle::Test>& tests, retest::Words settings,
                        const retest::Words& engine, const std::filesystem::path& out);

}  // namespace twinproof::cli

#include "cli/run_cluster.h"

#include <algorithm>

#include "host/gpu_backends.h"
#include "retest/entries.h"
#include "retest/identity.h"

namespace twinproof::cli {
namespace {

/// The system's libraries are the node's own, like its driver: this machine cannot check them.
retest::Dependencies shared_files_of(const report::EntryResult& result) {
  retest::Dependencies files = result.files;
  std::erase_if(files, [](const auto& file) {
    return std::ranges::any_of(std::array{"/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/"},
                               [&](const char* folder) { return file.first.starts_with(folder); });
  });
  return files;
}

}  // namespace

cluster::Work work_of(const retest::Plan& plan, const std::string& fingerprint) {
  cluster::Work work{fingerprint};
  for (const retest::Entry& entry : plan.entries)
    work.entries.push_back(retest::bare_result(entry, report::Verdict::kError));
  return work;
}

report::RunResult run_on_slurm(const retest::Plan& plan, const retest::RunSettings& settings,
                               const std::string& fingerprint, const ClusterFlags& flags,
                               Progress& progress) {
  report::RunResult frame = retest::empty_result(plan, settings);
  cluster::Submission submission = flags.submission(work_of(plan, fingerprint), plan.out, settings.command, 2,
                                                    plan.entries.size(), progress);
  retest::Words names = {"cpu"};
  names.insert(names.end(), host::kGpuBackends.begin(), host::kGpuBackends.end());
  for (const auto& [name, backend] : plan.backends) {
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  retest::Provenance provenance(plan);
  for (const retest::Entry& entry : plan.entries) {
    const std::string& name = entry.backend;
    submission.requests[name] = flags.request_for(plan.backends.at(name), host::is_gpu_backend(name), names);
    submission.stamps.push_back(retest::stamp_of(plan, entry, settings, provenance));
  }
  submission.resume = settings.resume;
  submission.still_holds = [&](const report::EntryResult& result) {
    return !settings.forbids_skip_in(result) && retest::has_outputs(result, plan.out) &&
           provenance.unchanged(shared_files_of(result), plan.backends.at(result.backend).build);
  };
  cluster::SlurmRun jobs(std::move(submission));
  report::RunResult result = jobs.run(std::move(frame));
  report::write_reports(result, plan.out);
  return result;
}

}  // namespace twinproof::cli

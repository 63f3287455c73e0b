#include "cli/bundle_cluster.h"

#include <fmt/format.h>

#include <set>

#include "host/hash.h"
#include "host/text.h"
#include "report/result_folder.h"
#include "retest/provenance.h"
#include "twinproof/version.h"

namespace twinproof::cli {
namespace fs = std::filesystem;
namespace {

/// Of the graphs, sweeps, metadata and pointers in a folder. Not of the golden data, of which a shard may
/// have only its own.
std::string hash_of_descriptions(const fs::path& folder) {
  std::set<std::string> files;
  for (const fs::directory_entry& item : fs::directory_iterator(folder)) {
    if (item.is_regular_file() && (item.path().extension() == ".json" || item.path().extension() == ".dvc"))
      files.insert(item.path().filename().string() + host::hash_text(host::read_file(item)));
  }
  return host::hash_text(host::shell_words({files.begin(), files.end()}));
}

/// Empty for a single graph, whose pointer and data lie in its own folder.
fs::path pointer_of_case(const bundle::Test& test) {
  return test.is_in_sweep() ? bundle::pointer_of(test) : fs::path();
}

/// `hash` of each test's folder, which many tests may share.
retest::Words by_folder(const std::vector<bundle::Test>& tests,
                        const std::function<std::string(const fs::path&)>& hash) {
  std::map<fs::path, std::string> known;
  retest::Words hashes;
  for (const bundle::Test& test : tests) {
    std::string& value = known[test.file.parent_path()];
    if (value.empty()) value = hash(test.file.parent_path());
    hashes.push_back(value);
  }
  return hashes;
}

/// All that decides a test's verdict, but for its own files and the machine.
retest::Words settings_of(const VerifyFlags& f) {
  return {kVersion, f.subject(), f.command,
          f.config.empty() ? "" : host::hash_text(host::read_file(f.config)),
          fmt::format("{} {} {} {} {}", static_cast<int>(f.oracle()), f.builtin, f.audit, f.no_skips,
                      f.timeout.value_or(-1))};
}

cluster::Request request_of(const VerifyFlags& f) {
  const retest::Plan plan = f.where.devices.plan();
  const std::string name = plan.backends.contains(f.where.device) ? f.where.device : f.subject();
  retest::Words names = {name};
  for (const auto& [known, backend] : plan.backends) names.push_back(known);
  return f.cluster.request_for(plan.backends.contains(name) ? plan.backends.at(name) : retest::Backend{name},
                               f.needs_gpu(), names);
}

cluster::Work work_of(const std::vector<bundle::Test>& tests, const std::string& subject,
                      const retest::Words& settings) {
  cluster::Work work;
  retest::Words parts = by_folder(tests, hash_of_descriptions);
  for (const bundle::Test& test : tests) {
    work.entries.push_back(bundle::bare_result(test, subject));
    parts.push_back(test.name);
    const fs::path pointer = pointer_of_case(test);
    if (std::error_code absent; fs::is_regular_file(pointer, absent))
      parts.push_back(host::hash_text(host::read_file(pointer)));
  }
  parts.insert(parts.end(), settings.begin(), settings.end());
  work.fingerprint = host::hash_text(host::shell_words(parts));
  return work;
}

/// For each test, a hash of `settings`, of its files and data, and of what the `engine` command runs and
/// names.
retest::Words stamps_of(const std::vector<bundle::Test>& tests, retest::Words settings,
                        const retest::Words& engine, const fs::path& out) {
  const retest::Plan none{.out = out};
  retest::Provenance provenance(none);
  for (const retest::Words& command : {engine, retest::Words{host::program_path()}}) {
    for (const auto& [name, hash] : provenance.of({command, {}, fs::current_path()}, out, out))
      settings.push_back(name + hash);
  }
  for (const char* name : {"PATH", "LD_LIBRARY_PATH", "LD_PRELOAD"})
    settings.push_back(host::environment(name).value_or(""));
  const std::string shared = host::shell_words(settings);
  retest::Words stamps = by_folder(tests, [&](const fs::path& folder) {
    return host::hash_text(shared + host::hash_listing(folder, {out}));
  });
  for (size_t i = 0; i < tests.size(); ++i) {
    if (const fs::path pointer = pointer_of_case(tests[i]); !pointer.empty())
      stamps[i] = host::hash_text(stamps[i] + host::hash_listing(pointer.parent_path(), {out}));
  }
  return stamps;
}

}  // namespace

TestShare share_of(const VerifyFlags& f, const std::vector<bundle::Test>& all) {
  if (!f.cluster.divides()) return {all};
  cluster::Work work = work_of(all, f.subject(), settings_of(f));
  const Portion portion = f.cluster.portion_of(work);
  work.entries = cluster::pick(work.entries, portion.places);
  return {cluster::pick(all, portion.places), std::move(work), portion.shard};
}

void become_job(VerifyFlags& f) {
  f.out = cluster::JobFolder(f.cluster.job).out();
  f.pull = false;
  f.where.devices.job = f.cluster.job;
  f.where.devices.lock_folder = f.cluster.lock_folder(f.where.devices.lock_folder);
  if (f.where.device.empty() && !f.needs_gpu() && request_of(f).gres.empty()) f.where.device = "none";
}

report::RunResult verify_on_slurm(const VerifyFlags& f, TestShare share, const fs::path& out,
                                  const retest::Words& command, report::RunResult frame, Progress& progress) {
  constexpr size_t kProgramWords = 3;  // twinproof bundle verify
  constexpr size_t kTestsInAJob = 200;
  if (!f.config.empty()) bundle::TestConfig::read(f.config);  // its faults are told once, not by every job
  const retest::Words engine = f.command.empty() ? retest::Words{} : engine_command(f, {}).words;
  cluster::Submission submission =
      f.cluster.submission(std::move(share.work), out, command, kProgramWords,
                           (share.tests.size() + kTestsInAJob - 1) / kTestsInAJob, progress);
  submission.requests[f.subject()] = request_of(f);
  submission.stamps = stamps_of(share.tests, settings_of(f), engine, out);
  submission.resume = f.resume;
  cluster::SlurmRun jobs(std::move(submission));
  report::RunResult run = jobs.run(std::move(frame));
  bundle::conclude(run);
  report::write_reports(run, out);
  return run;
}

}  // namespace twinproof::cli

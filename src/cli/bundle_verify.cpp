#include <fmt/format.h>
#include <unistd.h>

#include <csignal>

#include "bundle/builtin.h"
#include "bundle/listing.h"
#include "cli/bundle_cluster.h"
#include "cli/bundle_verify_flags.h"
#include "cli/progress.h"
#include "cli/store_report.h"
#include "report/formats.h"
#include "report/result_folder.h"

namespace twinproof::cli {
namespace {

constexpr const char* kBuiltinTree = "the built-in tree";

/// False if something could not be fetched, which has then been printed.
bool pull_missing(const std::vector<bundle::Test>& tests, const std::string& remote) {
  store::Request request{.remote = remote};
  for (const bundle::Summary& summary : bundle::summarise(tests)) {
    if (!summary.to_pull.empty()) request.paths.push_back(summary.to_pull);
  }
  return request.paths.empty() || run_and_report(std::move(request), store::pull, stderr) == kFine;
}

report::RunResult verify_here(const std::vector<bundle::Test>& tests, bundle::Verification& verification,
                              report::HostRecord host, Progress& progress) {
  retest::Entry current{.row = "the first test", .backend = verification.subject()};
  const bundle::Listener listener{[&](const std::string& test) {
                                    current.row = test;
                                    progress.working(current, "running");
                                  },
                                  [&](const std::string& message) { progress.waiting(current, message); }};
  return bundle::verify(tests, verification, std::move(host), listener,
                        [&](const report::EntryResult& result) { progress.finished(result); });
}

}  // namespace

int exit_code_of_verify(const report::RunResult& run) {
  if (run.exit_code() != kFine || run.count(report::Verdict::kSkip) == 0) return run.exit_code();
  // Our engines take all of the built-in tree, or, on a device without fp64, none of it.
  if (run.host.bundles == kBuiltinTree && run.entries.front().backend != bundle::kCommandSubject)
    return bundle::only_skipped(run) ? kSkipped : kCouldNotRun;
  return bundle::only_skipped(run) ? kCouldNotRun : kFine;
}

int bundle_verify(Arguments arguments) {
  VerifyFlags f;
  Parser parser("bundle verify",
                "Run an engine on each test, and compare its outputs with golden data or a reference.",
                "twinproof bundle verify integration-test-bundles --tier quick --engine-command './my_engine "
                "{graph} {inputs} {outputs}'");
  f.declare(parser);
  if (!parser.parse(arguments)) return kFine;
  f.check(arguments);
  f.where.devices.ignores_local_ledger = f.builtin;
  const bool is_job = !f.cluster.job.empty();
  if (is_job) become_job(f);

  const std::vector<std::string> command = bundle_command_line(arguments);
  std::optional<bundle::Verification> verification;
  if (!f.cluster.submits()) verification = verification_of(f, command);
  std::optional<host::TemporaryFolder> builtin;
  if (f.builtin) {
    bundle::write_builtin_tree(builtin.emplace().path());
    f.tree.paths = {builtin->path()};
  }
  const std::vector<bundle::Test> all = bundle::find_tests(f.tree.selection());
  TestShare share = share_of(f, all);
  const bool pull_failed = f.pull && !pull_missing(share.tests, f.remote);

  using report::ResultFolder;
  const std::filesystem::path& root = all.front().root;
  report::RunResult run{.host = report::record_host(root, command), .shard = share.shard};
  run.host.bundles = f.builtin ? kBuiltinTree : root.string();
  const std::filesystem::path out =
      f.out.empty() ? ResultFolder::make(path_from_caller("build/verify"), ResultFolder::name_for(root))
                    : path_from_caller(f.out);
  bundle::check_result_folder(out, all);
  // Or `bundle push` would find a failure's tensors in no pointer.
  if (f.out.empty()) host::write_file(out / ".gitignore", "*\n");
  std::signal(SIGPIPE, SIG_IGN);  // a reader of our progress that goes away must not cost the reports
  Progress progress(share.tests.size());
  if (verification) {
    verification->out = out;
    verification->all_tests = all.size();
    verification->shard = share.shard;
    verification->job = f.cluster.job;
    run = verify_here(share.tests, *verification, run.host, progress);
  } else {
    run = verify_on_slurm(f, std::move(share), out, command, run, progress);
  }
  fmt::print(stderr, "Reports and logs: {}\n\n", out.string());
  fmt::print("{}", report::terminal(run, wants_colour(STDOUT_FILENO)));
  if (is_job) return kFine;  // to Slurm, a job that leaves its result has worked
  return pull_failed ? kCouldNotRun : exit_code_of_verify(run);
}

}  // namespace twinproof::cli

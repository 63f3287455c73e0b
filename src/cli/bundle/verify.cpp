#include <fmt/format.h>

#include "cli/bundle/store_report.h"
#include "cli/bundle/verify_flags.h"
#include "kernels/dnn/engines/engines.h"
#include "kit/bundle/tree/builtin.h"
#include "kit/bundle/tree/summary.h"
#include "kit/run/shards/shard.h"

namespace twinproof::cli {
namespace {

constexpr size_t kTestsInAJob = 200;

/// False if something could not be fetched, which has then been printed.
bool pull_missing(const std::vector<bundle::Test>& tests, const std::string& remote) {
  dvc::CommandOptions request{.remote = remote};
  for (const bundle::Summary& summary : bundle::summarise(tests)) {
    if (!summary.to_pull.empty()) request.paths.push_back(summary.to_pull);
  }
  return request.paths.empty() || run_and_report(std::move(request), dvc::pull, stderr) == kFine;
}

/// A job uses the device that it was given, and finds the data that its run has pulled.
void become_job(VerifyFlags& f) {
  f.pull = false;
  f.where.devices.job = f.suite.job;
  const bool may_have_gpu = f.needs_gpu() || !f.slurm_request().gres.empty() || f.slurm_request().has_gpu();
  if (f.where.device.empty() && !may_have_gpu) f.where.device = "none";
}

}  // namespace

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
  const bool is_job = !f.suite.job.empty();
  if (is_job) become_job(f);

  std::optional<bundle::Verification> verification;
  const auto open = [](const std::string& name, const std::optional<devices::Device>& card) {
    return dnn::open_engine(name, card);
  };
  if (!f.suite.submits())
    verification = f.verification(f.where.choose(f.our_engine(), f.wants_gpu_reference()),
                                  f.where.devices.locks(), open);
  std::optional<base::TemporaryFolder> builtin;
  if (f.builtin) {
    bundle::write_builtin_tree(builtin.emplace().path());
    f.tree.paths = {builtin->path()};
  }
  bundle::VerifySuite suite(bundle::find_tests(f.tree.selection()), f, std::move(verification));
  run::Options options = f.suite.options({"bundle", "verify"}, arguments, {"--filter", "--gtest_filter"});
  options.locks = f.where.devices.locks();
  if (f.suite.submits()) {
    const size_t jobs = (suite.tests().size() + kTestsInAJob - 1) / kTestsInAJob;
    options.slurm = f.suite.slurm_options({}, {}, jobs);
    options.slurm->requests[f.subject()] = f.slurm_request();
  }
  const run::Portion portion = portion_of(suite, options);
  if (!options.out.empty() && !is_job) report::ResultFolder::check(options.out);
  const bool pull_failed = f.pull && !pull_missing(run::pick(suite.tests(), portion.places), f.remote);

  if (options.out.empty()) {
    options.out = f.suite.default_out(path_from_caller("build/verify"), suite.outline().root);
    // Without this, `bundle push` would find a failure's tensors in no pointer.
    base::write_file(options.out / ".gitignore", "*\n");
  }
  const report::RunResult result = run_and_print(suite, portion, options);
  return f.suite.exit_code(pull_failed ? kCouldNotRun : bundle::exit_code_of(result));
}

}  // namespace twinproof::cli

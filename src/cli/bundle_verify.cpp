#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "bundle/builtin.h"
#include "bundle/listing.h"
#include "bundle/verify.h"
#include "cli/bundle_cluster.h"
#include "cli/bundle_flags.h"
#include "cli/progress.h"
#include "cli/store_report.h"
#include "dnn/engines.h"
#include "host/hash.h"
#include "host/text.h"
#include "report/formats.h"
#include "twinproof/version.h"

namespace twinproof::cli {
namespace {

constexpr const char* kBuiltinTree = "the built-in tree";

struct VerifyFlags {
  TreeFlags tree;
  SiteFlags where;
  std::string mode = host::environment("HIPDNN_TEST_VERIFICATION_MODE").value_or("");
  std::string engine, command, config, out, remote;
  bool builtin = false, audit = false, no_skips = false, pull = false;
  std::optional<double> timeout;
  ClusterFlags cluster;
  bool resume = false;

  /// One of our engines, or empty for a command.
  std::string our_engine() const { return engine.empty() && command.empty() ? "cpu" : engine; }
  std::string subject() const { return command.empty() ? our_engine() : bundle::kCommandSubject; }
  bool needs_gpu() const {
    return where.device != "none" && !where.device.ends_with(".lock") &&
           (is_gpu_engine(where.device) || is_gpu_engine(engine) || mode == "gpu" ||
            (!command.empty() && where.device.empty()));
  }
};

void declare(Parser& parser, VerifyFlags& f) {
  f.tree.declare(parser);
  parser.flag("--builtin", f.builtin,
              "The small tree that twinproof carries. Our engines must give its oracle's bits");
  parser.text("--engine", "BACKEND", f.engine,
              fmt::format("The engine under test: {} (cpu)", fmt::join(dnn::engine_names(), ", ")));
  parser.text("--engine-command", "COMMAND", f.command,
              "Or yours: it reads {graph} and {inputs}/tensor<uid>.bin, writes {outputs}/tensor<uid>.bin, "
              "and exits 77 to refuse a graph");
  parser.text("--verification-mode", "MODE", f.mode,
              "The oracle: golden, gpu, cpu, or auto for the first of these that there is (auto)");
  parser.text("--test-config", "FILE", f.config,
              "The engine's TOML file of tolerances, validators and skips");
  parser.flag("--pull", f.pull, "First fetch the missing golden data of the chosen tests");
  parser.text("-r,--remote", "NAME", f.remote, "With --pull: this remote, in place of the default one");
  parser.flag("--audit", f.audit, "A tolerance too loose to fail is a FAIL, and not only a note");
  parser.flag("--no-skips", f.no_skips, "A SKIP is an ERROR");
  parser.number("--timeout", "SECONDS", f.timeout, "For one run of the engine command (1800)");
  parser.text("--out", "DIR", f.out, "The result folder (build/verify/<UTC time>-<commit>)");
  f.where.declare(parser);
  f.cluster.declare(parser, "one for every 200 tests");
  parser.flag("--resume", f.resume, "With --slurm: keep the results in --out that still hold");
}

bundle::Oracle oracle_named(const std::string& mode) {
  const std::vector<std::string> modes = {"auto", "golden", "gpu", "cpu"};
  const auto found = std::ranges::find(modes, mode.empty() ? "auto" : mode);
  if (found == modes.end())
    throw Error(fmt::format("unknown verification mode '{}'; {}", mode, host::suggest(mode, modes)));
  return static_cast<bundle::Oracle>(found - modes.begin());
}

bundle::EngineCommand engine_command(const VerifyFlags& f, const Placement& placement) {
  bundle::EngineCommand command{retest::split_command(f.command), placement.pin};
  command.environment["TWINPROOF_LOCK_DIR"] = placement.site.locks.folder;
  command.environment[host::Turns::kInsideVariable] = "1";
  if (f.timeout) command.timeout = host::Seconds(*f.timeout);
  command.check();
  return command;
}

bundle::Verification verification_of(const VerifyFlags& f, const std::vector<std::string>& command) {
  const std::string engine = f.our_engine();
  const bundle::Oracle oracle = oracle_named(f.mode);
  const bool wants_gpu = oracle == bundle::Oracle::kAuto || oracle == bundle::Oracle::kGpu;
  const Placement placement = f.where.place(engine, wants_gpu);
  const bool has_gpu_reference = wants_gpu && is_gpu_engine(placement.backend) && placement.backend != engine;
  if (oracle == bundle::Oracle::kGpu && !has_gpu_reference) {
    throw Error(
        !is_gpu_engine(placement.backend)
            ? "--verification-mode gpu needs a GPU, and there is none; see twinproof devices"
            : fmt::format("the engine {} cannot be its own oracle; choose golden or cpu", placement.backend));
  }
  if (has_gpu_reference || (placement.site.has_engine && !engine.empty())) placement.enter(command);

  bundle::Verification verification{
      .cpu_reference = engine_named(engine == "cpu" ? "reference" : "cpu"),
      .site = placement.site,
      .oracle = oracle,
      .grading = {f.config.empty() ? bundle::TestConfig{} : bundle::TestConfig::read(f.config),
                  f.builtin && !engine.empty(), f.audit},
      .forbids_skips = f.no_skips,
      .replay = without_flags(command, {"--filter", "--gtest_filter", "--out"})};
  if (has_gpu_reference) verification.gpu_reference = engine_named(placement.backend);
  if (engine.empty()) {
    verification.command = engine_command(f, placement);
  } else {
    verification.engine = engine_named(engine);
  }
  return verification;
}

/// False if something could not be fetched, which has then been printed.
bool pull_missing(const std::vector<bundle::Test>& tests, const std::string& remote) {
  store::Request request{.remote = remote};
  for (const bundle::Summary& summary : bundle::summarise(tests)) {
    if (!summary.to_pull.empty()) request.paths.push_back(summary.to_pull);
  }
  return request.paths.empty() || run_and_report(std::move(request), store::pull, stderr) == kFine;
}

/// All that decides a test's verdict, but for its own files and the machine.
retest::Words settings_of(const VerifyFlags& f) {
  return {kVersion, f.subject(), f.command,
          f.config.empty() ? "" : host::hash_text(host::read_file(f.config)),
          fmt::format("{} {} {} {} {}", static_cast<int>(oracle_named(f.mode)), f.builtin, f.audit,
                      f.no_skips, f.timeout.value_or(-1))};
}

cluster::Request request_of(const VerifyFlags& f) {
  const retest::Plan plan = f.where.devices.plan();
  const std::string name = plan.backends.contains(f.where.device) ? f.where.device : f.subject();
  retest::Words names = {name};
  for (const auto& [known, backend] : plan.backends) names.push_back(known);
  return f.cluster.request_for(plan.backends.contains(name) ? plan.backends.at(name) : retest::Backend{name},
                               f.needs_gpu(), names);
}

/// A job uses the device that it was given and its node's locks, and finds the data that its run has pulled.
void become_job(VerifyFlags& f) {
  f.out = cluster::JobFolder(f.cluster.job).out();
  f.pull = false;
  f.where.devices.job = f.cluster.job;
  f.where.devices.lock_folder = f.cluster.lock_folder(f.where.devices.lock_folder);
  if (f.where.device.empty() && !f.needs_gpu() && request_of(f).gres.empty()) f.where.device = "none";
}

report::RunResult verify_on_slurm(const VerifyFlags& f, const std::vector<bundle::Test>& tests,
                                  cluster::Work work, const std::filesystem::path& out,
                                  const retest::Words& command, report::RunResult frame, Progress& progress) {
  constexpr size_t kTestsInAJob = 200;
  if (!f.config.empty()) bundle::TestConfig::read(f.config);  // its faults are told once, not by every job
  const retest::Words engine = f.command.empty() ? retest::Words{} : engine_command(f, {}).words;
  cluster::Submission submission = f.cluster.submission(
      std::move(work), out, command, 3, (tests.size() + kTestsInAJob - 1) / kTestsInAJob, progress);
  submission.requests[f.subject()] = request_of(f);
  submission.stamps = stamps_of(tests, settings_of(f), engine, out);
  submission.resume = f.resume;
  cluster::SlurmRun jobs(std::move(submission));
  report::RunResult run = jobs.run(std::move(frame));
  bundle::conclude(run);
  report::write_reports(run, out);
  return run;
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
  declare(parser, f);
  if (!parser.parse(arguments)) return kFine;
  if (f.builtin && !f.tree.paths.empty()) throw Error("give either --builtin or a PATH");
  if (!f.remote.empty() && !f.pull) throw Error("--remote needs --pull");
  // An unset shell variable must not put our own engine in the place of the user's.
  if (std::ranges::any_of(arguments, [](std::string_view word) {
        return word.empty() || word == "--engine-command=" || word == "--engine=";
      }))
    throw Error("an argument is empty; see twinproof bundle verify --help");
  if (!f.engine.empty() && !f.command.empty()) throw Error("give either --engine or --engine-command");
  if (f.resume && (!f.cluster.slurm || f.out.empty())) throw Error("--resume needs --slurm and --out");
  f.cluster.check(f.where.device.find(':') == std::string::npos ? "" : "--device " + f.where.device);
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
  cluster::Work work = f.cluster.divides() ? work_of(all, f.subject(), settings_of(f)) : cluster::Work{};
  const Portion portion = f.cluster.divides() ? f.cluster.portion_of(work) : Portion{};
  const std::vector<bundle::Test> tests = f.cluster.divides() ? cluster::pick(all, portion.places) : all;
  work.entries = cluster::pick(work.entries, portion.places);
  const bool pull_failed = f.pull && !pull_missing(tests, f.remote);

  using report::ResultFolder;
  const std::filesystem::path& root = all.front().root;
  report::RunResult run{.host = report::record_host(root, command), .shard = portion.shard};
  run.host.bundles = f.builtin ? kBuiltinTree : root.string();
  const std::filesystem::path out =
      f.out.empty() ? ResultFolder::make(path_from_caller("build/verify"), ResultFolder::name_for(root))
                    : path_from_caller(f.out);
  std::signal(SIGPIPE, SIG_IGN);  // a reader of our progress that goes away must not cost the reports
  Progress progress(tests.size());
  if (verification) {
    verification->out = out;
    verification->all_tests = all.size();
    verification->shard = portion.shard;
    verification->job = f.cluster.job;
    run = verify_here(tests, *verification, run.host, progress);
  } else {
    run = verify_on_slurm(f, tests, std::move(work), out, command, run, progress);
  }
  fmt::print(stderr, "Reports and logs: {}\n\n", out.string());
  fmt::print("{}", report::terminal(run, wants_colour(STDOUT_FILENO)));
  if (is_job) return kFine;  // to Slurm, a job that leaves its result has worked
  return pull_failed ? kCouldNotRun : exit_code_of_verify(run);
}

}  // namespace twinproof::cli

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "bundle/builtin.h"
#include "bundle/listing.h"
#include "bundle/verify.h"
#include "cli/bundle_flags.h"
#include "cli/progress.h"
#include "cli/store_report.h"
#include "dnn/engines.h"
#include "host/text.h"
#include "report/formats.h"

namespace twinproof::cli {
namespace {

struct VerifyFlags {
  TreeFlags tree;
  SiteFlags where;
  std::string mode = host::environment("HIPDNN_TEST_VERIFICATION_MODE").value_or("");
  std::string engine, command, config, out, remote;
  bool builtin = false, audit = false, no_skips = false, pull = false;
  std::optional<double> timeout;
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

/// The command without what chooses the tests by name, and their folder.
std::vector<std::string> replay_of_verify(const std::vector<std::string>& command) {
  std::vector<std::string> replay;
  for (size_t i = 0; i < command.size(); ++i) {
    const std::string flag = command[i].substr(0, command[i].find('='));
    if (flag == "--filter" || flag == "--gtest_filter" || flag == "--out") {
      i += flag == command[i] ? 1 : 0;
    } else {
      replay.push_back(command[i]);
    }
  }
  return replay;
}

bundle::Verification verification_of(const VerifyFlags& f, const std::vector<std::string>& command) {
  if (!f.engine.empty() && !f.command.empty()) throw Error("give either --engine or --engine-command");
  const std::string engine = f.engine.empty() && f.command.empty() ? "cpu" : f.engine;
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
      .replay = replay_of_verify(command)};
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

int exit_code_of(const report::RunResult& run, const bundle::Verification& verification) {
  if (run.exit_code() != kFine || run.count(report::Verdict::kSkip) == 0) return run.exit_code();
  // Our engines take all of the built-in tree, or, on a device without fp64, none of it.
  if (verification.grading.is_exact) return bundle::only_skipped(run) ? kSkipped : kCouldNotRun;
  return bundle::only_skipped(run) ? kCouldNotRun : kFine;
}

}  // namespace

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
  f.where.devices.ignores_local_ledger = f.builtin;

  const std::vector<std::string> command = bundle_command_line(arguments);
  bundle::Verification verification = verification_of(f, command);
  std::optional<host::TemporaryFolder> builtin;
  if (f.builtin) {
    bundle::write_builtin_tree(builtin.emplace().path());
    f.tree.paths = {builtin->path()};
  }
  const std::vector<bundle::Test> tests = bundle::find_tests(f.tree.selection());
  const bool pull_failed = f.pull && !pull_missing(tests, f.remote);

  using report::ResultFolder;
  report::HostRecord host = report::record_host(tests.front().root, command);
  host.bundles = f.builtin ? "the built-in tree" : tests.front().root.string();
  verification.out = f.out.empty() ? ResultFolder::make(path_from_caller("build/verify"),
                                                        ResultFolder::name_for(tests.front().root))
                                   : path_from_caller(f.out);
  std::signal(SIGPIPE, SIG_IGN);  // a reader of our progress that goes away must not cost the reports
  Progress progress(tests.size());
  retest::Entry current{.row = "the first test", .backend = verification.subject()};
  const bundle::Listener listener{[&](const std::string& test) {
                                    current.row = test;
                                    progress.working(current, "running");
                                  },
                                  [&](const std::string& message) { progress.waiting(current, message); }};
  const report::RunResult run =
      bundle::verify(tests, verification, std::move(host), listener,
                     [&](const report::EntryResult& result) { progress.finished(result); });
  fmt::print(stderr, "Reports and logs: {}\n\n", verification.out.string());
  fmt::print("{}", report::terminal(run, wants_colour(STDOUT_FILENO)));
  return pull_failed ? kCouldNotRun : exit_code_of(run, verification);
}

}  // namespace twinproof::cli

#include <fmt/format.h>

#include "base/text.h"
#include "cli/common/device_flags.h"
#include "cli/common/suite_flags.h"
#include "kernels/parity/matrix.h"
#include "kernels/parity/parity_suite.h"
#include "twinproof/error.h"

namespace twinproof::cli {

int parity_command(Arguments arguments, video::MetricTable metrics) {
  parity::GateSettings settings;
  parity::Selection selection;
  DeviceFlags devices;
  SuiteFlags flags;
  std::string fixture;
  std::string options;
  int seed = 1;
  int graph = -1;
  bool as_json = false;

  Parser parser("parity",
                "Prove in process that every twin of every built-in metric and operation gives the bits of "
                "its reference.",
                "twinproof parity --metric 'float_*' --backend cpu --require cuda");
  parser.texts("--metric", "NAME", selection.metrics, "Only this metric, or those that this glob matches");
  parser.texts("--operation", "NAME", selection.operations, "Likewise for the DNN operations");
  parser.texts(
      "--backend", "NAME", selection.backends,
      fmt::format("Only this one: cpu (its widest instruction set), {}; a test build also has emulated32 "
                  "and emulated64",
                  fmt::join(parity::Target::usual_names(), ", ")));
  parser.texts("--require", "NAME", selection.required, "Run this backend too, and exit 2 if it is absent");
  parser.whole("--cases", settings.cases, 1, 1'000'000, "For each metric and operation");
  parser.whole("--seed", seed, 0, INT32_MAX, "Another seed gives other cases");
  parser.whole("--repeats", settings.repeats, 1, 1'000'000, "Runs of a twin on each case, to catch races");
  parser.text("--fixture", "TEXT", fixture, "Replay one case, such as 256x144,420,8,gradient,0");
  parser.text("--options", "TEXT", options, "That case's options, as NAME=VALUE:NAME=VALUE");
  parser.whole("--graph", graph, 0, 1'000'000, "Replay the case of this number, of an operation and a seed");
  parser.flag("--json", as_json, "Print the result as JSON");
  devices.declare(parser);
  devices.declare_patience(parser);
  flags.declare(parser, "none is kept", "one for each backend");
  if (!parser.parse(arguments)) return kFine;
  settings.seed = seed;
  if (!options.empty() && fixture.empty()) throw Error("--options belongs to a --fixture");
  if (!fixture.empty()) {
    settings.only = {parity::Fixture::parse(fixture), options.empty() ? Words() : base::split(options, ':')};
  }
  if (graph >= 0) settings.only_graph = graph;
  flags.check("");
  if (flags.out.empty() && (flags.resume || flags.slurm || !flags.shards.empty()))
    throw Error("--resume, --shard and --slurm need --out");

  devices.job = flags.job;
  parity::ParitySuite suite(metrics, selection, settings, devices.rules());
  run::Options run_options = flags.options({"parity"}, arguments, {"--metric", "--operation", "--backend"});
  run_options.locks = devices.locks();
  if (flags.submits()) run_options.slurm = flags.slurm_options(devices.plan(), suite.backends(), 1);
  std::optional<base::TemporaryFolder> passing;
  if (run_options.out.empty()) run_options.out = passing.emplace().path();
  const report::RunResult result =
      run_with_progress(suite, portion_of(suite, run_options), run_options, !passing);
  for (const report::EntryResult& entry : result.entries) {
    if (as_json && entry.verdict == report::Verdict::kError) fmt::print(stderr, "{}\n", entry.reason);
  }
  fmt::print("{}", as_json ? parity::matrix_json(result) : parity::matrix_text(result));
  return flags.exit_code(result.exit_code());
}

}  // namespace twinproof::cli

#include "cli/bundle/verify_flags.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "devices/gpu_backends.h"
#include "kernels/dnn/engines/engines.h"

namespace twinproof::cli {

void VerifyFlags::declare(Parser& parser) {
  mode = base::environment("HIPDNN_TEST_VERIFICATION_MODE").value_or("");
  tree.declare(parser);
  parser.flag("--builtin", builtin,
              "The small tree that twinproof carries. Our engines must give its oracle's bits");
  parser.text("--engine", "BACKEND", engine,
              fmt::format("The engine under test: {} (cpu)", fmt::join(dnn::engine_names(), ", ")));
  parser.text("--engine-command", "COMMAND", command,
              "Or yours: it reads {graph} and {inputs}/tensor<uid>.bin, writes {outputs}/tensor<uid>.bin, "
              "and exits 77 to refuse a graph");
  parser.flag("--serve", is_server, "The command stays alive, and is asked for one test after another");
  parser.text("--engine-name", "NAME", claimant,
              "Its name in support.json; a graph that it claims and refuses fails");
  parser.text("--verification-mode", "MODE", mode,
              "The oracle: golden, gpu, cpu, or auto for the first of these that there is (auto)");
  parser.text("--test-config", "FILE", config, "The engine's TOML file of tolerances, validators and skips");
  parser.flag("--table-only", is_table_only,
              "Judge by hipDNN's tolerances alone, and not also by what rounding explains");
  parser.flag("--no-timing", no_timing, "Do not ask a server for its kernels' times");
  parser.text("--baseline", "DIR", baseline, "An earlier result folder to compare those times with");
  parser.number("--max-slowdown", "SHARE", max_slowdown,
                "A test fails if it is slower by more than this, as in 0.1");
  parser.flag("--pull", pull, "First fetch the missing golden data of the chosen tests");
  parser.text("-r,--remote", "NAME", remote, "With --pull: this remote, in place of the default one");
  parser.flag("--audit", audit, "A tolerance too loose to fail is a FAIL, and not only a note");
  parser.number("--timeout", "SECONDS", timeout, "For one run of the engine command (1800)");
  where.declare(parser);
  suite.declare(parser, "build/verify/<UTC time>-<commit>", "one for every 200 tests");
}

void VerifyFlags::check(Arguments arguments) const {
  if (builtin && !tree.paths.empty()) throw Error("give either --builtin or a PATH");
  if (!remote.empty() && !pull) throw Error("--remote needs --pull");
  // An unset shell variable must not put our own engine in the place of the user's.
  if (std::ranges::any_of(arguments, [](std::string_view word) {
        return word.empty() || word == "--engine-command=" || word == "--engine=";
      }))
    throw Error("an argument is empty; see twinproof bundle verify --help");
  VerifyRequest::check(path_from_caller(suite.out));
  suite.check(where.device.find(':') == std::string::npos ? "" : "--device " + where.device);
}

bool VerifyFlags::needs_gpu() const {
  return where.device != "none" && !where.device.ends_with(".lock") &&
         (devices::is_gpu_backend(where.device) || devices::is_gpu_backend(engine) || mode == "gpu" ||
          (!command.empty() && where.device.empty()));
}

run::Resources VerifyFlags::slurm_request() const {
  const ledger::Plan plan = where.devices.plan();
  const std::string name = plan.backends.contains(where.device) ? where.device : subject();
  return suite.request_for(plan, {name}, name, needs_gpu());
}

}  // namespace twinproof::cli

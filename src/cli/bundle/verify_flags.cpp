#include "cli/bundle/verify_flags.h"

#include <fmt/format.h>

#include <algorithm>

#include "devices/gpu_backends.h"
#include "kernels/dnn/engines/engines.h"

namespace twinproof::cli {
namespace {

bundle::EngineCommand engine_command(const VerifyFlags& f, const devices::Choice& choice) {
  bundle::EngineCommand command{base::split_command(f.command), choice.pinned_environment()};
  command.environment["TWINPROOF_LOCK_DIR"] = f.where.devices.locks().folder;
  command.environment[devices::Turns::kInsideVariable] = "1";
  if (f.timeout) command.timeout = base::Seconds(*f.timeout);
  command.check();
  return command;
}

}  // namespace

void VerifyFlags::declare(Parser& parser) {
  tree.declare(parser);
  parser.flag("--builtin", builtin,
              "The small tree that twinproof carries. Our engines must give its oracle's bits");
  parser.text("--engine", "BACKEND", engine,
              fmt::format("The engine under test: {} (cpu)", fmt::join(dnn::engine_names(), ", ")));
  parser.text("--engine-command", "COMMAND", command,
              "Or yours: it reads {graph} and {inputs}/tensor<uid>.bin, writes {outputs}/tensor<uid>.bin, "
              "and exits 77 to refuse a graph");
  parser.text("--verification-mode", "MODE", mode,
              "The oracle: golden, gpu, cpu, or auto for the first of these that there is (auto)");
  parser.text("--test-config", "FILE", config, "The engine's TOML file of tolerances, validators and skips");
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
  if (!engine.empty() && !command.empty()) throw Error("give either --engine or --engine-command");
  suite.check(where.device.find(':') == std::string::npos ? "" : "--device " + where.device);
}

bundle::Oracle VerifyFlags::oracle() const {
  const std::vector<std::string> modes = {"auto", "golden", "gpu", "cpu"};
  const auto found = std::ranges::find(modes, mode.empty() ? "auto" : mode);
  if (found == modes.end())
    throw Error(fmt::format("unknown verification mode '{}'; {}", mode, base::suggest(mode, modes)));
  return static_cast<bundle::Oracle>(found - modes.begin());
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

bundle::VerifyArguments VerifyFlags::request() const {
  if (!config.empty()) bundle::TestConfig::read(config);  // Its faults are told once, not by every job.
  return {subject(),
          command.empty() ? Words() : engine_command(*this, {}).words,
          {config.empty() ? "" : base::hash_text(base::read_file(config)),
           fmt::format("{} {} {} {}", static_cast<int>(oracle()), builtin, audit, timeout.value_or(-1))},
          builtin};
}

bundle::Verification verification_of(const VerifyFlags& f) {
  const std::string engine = f.our_engine();
  const bundle::Oracle oracle = f.oracle();
  const bool wants_gpu = oracle == bundle::Oracle::kAuto || oracle == bundle::Oracle::kGpu;
  const devices::Choice choice = f.where.choose(engine, wants_gpu);
  const bool has_gpu_reference =
      wants_gpu && devices::is_gpu_backend(choice.backend) && choice.backend != engine;
  if (oracle == bundle::Oracle::kGpu && !has_gpu_reference) {
    throw Error(
        !devices::is_gpu_backend(choice.backend)
            ? "--verification-mode gpu needs a GPU, and there is none; see twinproof devices"
            : fmt::format("the engine {} cannot be its own oracle; choose golden or cpu", choice.backend));
  }

  bundle::Verification verification{
      .cpu_reference = engine_named(engine == "cpu" ? "reference" : "cpu"),
      .access = f.where.access(choice, engine),
      .oracle = oracle,
      .grading = {f.config.empty() ? bundle::TestConfig{} : bundle::TestConfig::read(f.config),
                  f.builtin && !engine.empty(), f.audit}};
  if (has_gpu_reference) verification.gpu_reference = engine_named(choice.backend, choice.device);
  if (engine.empty()) {
    verification.command = engine_command(f, choice);
  } else {
    verification.engine = engine_named(engine, choice.device);
  }
  return verification;
}

}  // namespace twinproof::cli

#include "twinproof/suite.h"

#include "api/arithmetic.h"
#include "devices/gpu_backends.h"
#include "kernels/dnn/engines/engines.h"
#include "kit/bundle/verify/verify.h"
#include "kit/ledger/ledger_suite.h"
#include "kit/report/wording.h"
#include "kit/run/driver.h"

namespace twinproof {
namespace fs = std::filesystem;
namespace {

fs::path in_full(const fs::path& path) {
  return path.empty() ? path : fs::weakly_canonical(fs::absolute(path));
}

EntryOutcome outcome_of(const report::EntryResult& entry) {
  return {entry.row, entry.backend, std::string(name_of(entry.verdict)), report::notes(entry)};
}

class EntryTeller final : public run::Observer {
 public:
  explicit EntryTeller(const RunOptions& options) : options_(options) {}

  void finished(const report::EntryResult& result) override {
    const std::scoped_lock lock(mutex_);
    if (options_.on_entry) options_.on_entry(outcome_of(result));
  }

 private:
  const RunOptions& options_;
  std::mutex mutex_;
};

/// `command` is the one that would do the same. It is recorded, and replays a failure.
RunOutcome drive(run::Suite& suite, const RunOptions& given, const run::Words& command,
                 const std::function<int(const report::RunResult&)>& exit_code_of) {
  if (given.out.empty()) throw Error("RunOptions::out must name the result folder");
  const run::Options options{.out = in_full(given.out),
                             .locks = {in_full(base::default_lock_folder())},
                             .resume = given.resume,
                             .no_skips = given.no_skips,
                             .allows_unchecked = given.allow_unchecked,
                             .command = command,
                             .replay = command,
                             .shard = given.shard};
  base::Interrupt interrupt;
  const std::stop_callback connection(given.stop, [&] { interrupt.raise(); });
  EntryTeller teller(given);
  const report::RunResult result = with_ieee_arithmetic(
      [&] { return run_suite(suite, portion_of(suite, options), options, teller, interrupt); });
  RunOutcome outcome{.exit_code = exit_code_of(result)};
  std::ranges::transform(result.entries, std::back_inserter(outcome.entries), outcome_of);
  return outcome;
}

void add_flag(run::Words& command, const std::string& flag, const std::string& value) {
  if (!value.empty()) command.insert(command.end(), {flag, value});
}

}  // namespace

RunOutcome run_ledger(const LedgerRun& what, const RunOptions& options) {
  const ledger::Ledger file = ledger::Ledger::load(what.ledger);
  run::Words command = {base::twinproof_path(), "run", file.file()};
  ledger::PlanSettings planning{.only_rows = what.only,
                                .only_backends = what.backends,
                                .out = in_full(options.out),
                                .threads = std::to_string(ledger::default_threads())};
  const ledger::Variables declared = file.variables();
  for (const auto& [name, values] : what.variables) {
    if (!declared.contains(name) || (!declared.at(name).is_list && values.size() != 1))
      throw Error(file.name() + " has no variable '" + name + "' that takes these values");
    planning.variables[name] = {values, declared.at(name).is_list, true};
    for (const std::string& value : values)
      command.insert(command.end(), {"--var-" + ledger::replaced(name, "_", "-"), value});
  }
  if (!what.build_dir.empty()) planning.builds[""] = in_full(what.build_dir);
  add_flag(command, "--build-dir", in_full(what.build_dir));
  add_flag(command, "--baseline", in_full(what.baseline));
  ledger::LedgerSuite suite(
      file, planning,
      {.lock_folder = in_full(base::default_lock_folder()), .baseline = in_full(what.baseline)});
  return drive(suite, options, command, &report::RunResult::exit_code);
}

RunOutcome verify_bundles(const BundleRun& what, const RunOptions& options) {
  if (what.engine.empty() == what.engine_command.empty())
    throw Error("give either an engine or an engine command");
  const bundle::VerifyRequest request{.engine = what.engine,
                                      .command = what.engine_command,
                                      .mode = what.verification_mode,
                                      .config = in_full(what.test_config),
                                      .is_server = what.serve,
                                      .claimant = what.engine_name,
                                      .is_table_only = what.table_only,
                                      .no_timing = what.no_timing,
                                      .baseline = in_full(what.baseline),
                                      .max_slowdown = what.max_slowdown};
  request.check(options.out);
  std::vector<devices::Rules> rules(devices::kGpuBackends.size());
  for (size_t i = 0; i < rules.size(); ++i) rules[i].backend = devices::kGpuBackends.at(i);
  const devices::Choice choice =
      devices::choose_for_engine(rules, what.device, what.engine, request.wants_gpu_reference());
  const auto open = [](const std::string& name, const std::optional<devices::Device>& card) {
    return dnn::open_engine(name, card);
  };
  bundle::VerifySuite suite(bundle::find_tests({{in_full(what.tree)}, what.tier, what.filter}), request,
                            request.verification(choice, {in_full(base::default_lock_folder())}, open));
  run::Words command = {base::twinproof_path(), "bundle", "verify", in_full(what.tree)};
  add_flag(command, "--engine", what.engine);
  add_flag(command, "--engine-command", what.engine_command);
  add_flag(command, "--verification-mode", what.verification_mode);
  add_flag(command, "--device", what.device);
  add_flag(command, "--test-config", in_full(what.test_config));
  add_flag(command, "--engine-name", what.engine_name);
  add_flag(command, "--baseline", request.baseline);
  if (what.max_slowdown) add_flag(command, "--max-slowdown", fmt::to_string(*what.max_slowdown));
  if (what.serve) command.emplace_back("--serve");
  if (what.table_only) command.emplace_back("--table-only");
  if (what.no_timing) command.emplace_back("--no-timing");
  return drive(suite, options, command, bundle::exit_code_of);
}

}  // namespace twinproof

#include "twinproof/prove.h"

#include "api/report.h"
#include "api/timing.h"
#include "api/twin_process.h"
#include "kit/isolate/remote_proof.h"

namespace twinproof {

namespace {

proof::Account account_of(Subject& subject, std::span<const Argument> arguments, const ProofOptions& options,
                          OpenDevices& devices) {
  const passes::Places places = [&](const DeviceRef& where) -> passes::Place& {
    return devices.state().at(where);
  };
  const proof::Meters meters = devices.state().meters();
  if (options.process == nullptr) return proof::prove(subject, places, meters, arguments, options);
  isolate::Processes processes{&options.process->state().started()};
  if (options.reference_process != nullptr)
    processes.reference = &options.reference_process->state().started();
  return isolate::prove(subject, processes, places, meters, arguments, options);
}

}  // namespace

// The subject's functions run in the caller's floating-point mode, and each pass sets its own.
Proof prove(Subject& subject, std::span<const Argument> arguments, const ProofOptions& options,
            OpenDevices& devices) {
  proof::Account account = account_of(subject, arguments, options, devices);
  report::StepResult step{.name = "proof",
                          .notes = account.comparison.warnings,
                          .inputs_hash = account.inputs_hash,
                          .results_hash = account.results_hash};
  if (!account.failed_probe.empty())
    step.notes.push_back("the probe was " + account.failed_probe +
                         (account.failed_with.empty() ? "" : ", with " + account.failed_with));
  Proof proof{Report(std::make_shared<Report::State>(
                  Report::State{account.comparison, "A twin against its reference", std::move(step)})),
              account.text(options.seed),
              account.probes,
              account.failed_probe,
              {},
              account.comparison.warnings,
              std::move(account.failing_arguments)};
  for (const compare::KeyDifference& difference : account.comparison.differences) {
    for (const compare::Pattern& pattern : difference.patterns) proof.causes.push_back(pattern.kind);
  }
  if (account.timing) proof.timing = timing_of(*account.timing);
  return proof;
}

}  // namespace twinproof

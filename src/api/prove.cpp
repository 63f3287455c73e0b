#include "twinproof/prove.h"

#include "api/open_devices.h"
#include "api/report.h"
#include "kit/prove/prover.h"

namespace twinproof {

// The subject's functions run in the caller's floating-point mode, and each pass sets its own.
Proof prove(Subject& subject, std::span<const Argument> arguments, const ProofOptions& options,
            OpenDevices& devices) {
  const passes::Places places = [&](const DeviceRef& where) -> passes::Place& {
    return devices.state().at(where);
  };
  proof::Account account = proof::prove(subject, places, arguments, options);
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
  return proof;
}

}  // namespace twinproof

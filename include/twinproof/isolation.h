// Proving a twin that is not trusted, in a process of its own (docs/untrusted.md). That process sees only the
// arguments of its calls. This is no security sandbox: the twin runs as the caller's user.
#pragma once

#include "twinproof/prove.h"

namespace twinproof {

struct TwinLimits {
  /// For so long may the judge wait for the twin's process, in all.
  double seconds = 0;
  /// The host's memory that it and all that it starts may hold.
  uint64_t bytes = 0;
};

/// What runs in the twin's process.
class TWINPROOF_API TwinHost {
 public:
  virtual ~TwinHost() = default;

  /// Answers a request of TwinProcess::post, such as one to load the twin. It may throw TwinFailed.
  virtual std::string answer(const std::string& request) = 0;
  /// Returns the subject that makes the twin's calls.
  virtual Subject& subject() = 0;
};

/// Starts a fresh process for each twin, as a copy of this process as it was when this object was made. So
/// make it after the slow imports, and before opening a device, starting a thread or learning a secret.
class TWINPROOF_API TwinProcess {
 public:
  struct State;

  /// `fork` is fork(2), or an interpreter's form of it. `host` is used only in the copies.
  TwinProcess(const std::function<int()>& fork, TwinHost& host);
  TwinProcess(const TwinProcess&) = delete;
  TwinProcess& operator=(const TwinProcess&) = delete;
  ~TwinProcess();

  /// Starts the process to which the next requests, and the calls of ProofOptions::process, go. Its proofs
  /// must use the same `devices`, which must stay until it has ended.
  void start(const TwinLimits& limits, OpenDevices& devices);
  /// Kills it, and all that it has started.
  void end();

  /// These throw TwinFailed if the process ends or goes beyond a limit.
  void post(const std::string& request);
  [[nodiscard]] std::string reply();

  [[nodiscard]] State& state() const { return *state_; }

 private:
  std::unique_ptr<State> state_;
};

}  // namespace twinproof

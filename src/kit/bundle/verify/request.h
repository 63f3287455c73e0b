// What `bundle verify` is asked to do, and the engines and rules that this comes to.
#pragma once

#include "devices/choice.h"
#include "kit/bundle/data/engines.h"
#include "kit/bundle/tree/claims.h"
#include "kit/bundle/verify/command_engine.h"
#include "kit/bundle/verify/engine_timing.h"
#include "kit/bundle/verify/grading.h"

namespace twinproof::bundle {

/// The oracle gives the expected values. kAuto takes the first of the others that has any.
enum class Oracle : uint8_t { kAuto, kGolden, kGpu, kCpu };

constexpr const char* kCommandSubject = "command";

struct Verification {
  /// One of these is under test.
  std::optional<LazyEngine> engine;
  std::optional<EngineCommand> command;
  /// Neither is the engine under test.
  LazyEngine cpu_reference;
  std::optional<LazyEngine> gpu_reference;
  DeviceAccess access;

  Oracle oracle = Oracle::kAuto;
  Grading grading;
  EngineTiming timing;
  /// Support claims know the engine by this name. The claims of a file are kept once they are read.
  std::string name;
  std::map<std::filesystem::path, std::optional<std::set<Claim>>> claims = {};

  /// Returns the card that the engine runs on, or null.
  const devices::Device* device() const {
    return access.has_engine && access.device ? &*access.device : nullptr;
  }
  /// Returns that card's name up to any colon, or an empty text.
  std::string architecture() const {
    return device() != nullptr ? device()->name.substr(0, device()->name.find(':')) : "";
  }
  /// Returns the name that reports show in the place of a backend.
  std::string subject() const { return engine ? engine->name() : kCommandSubject; }
};

struct VerifyRequest {
  using OpenEngine = std::function<std::unique_ptr<graph::Engine>(
      const std::string& name, const std::optional<devices::Device>& card)>;

  /// One of our engines, or the text of the user's command. With neither, the engine is "cpu".
  std::string engine;
  std::string command;
  /// The name of the oracle, and the path of a test configuration. Both may be empty.
  std::string mode;
  std::string config;
  bool builtin = false;
  bool audit = false;
  std::optional<double> timeout = std::nullopt;
  /// The command is a server, which stays alive from one test to the next.
  bool is_server = false;
  /// The engine's name in support claims.
  std::string claimant;
  bool is_table_only = false;
  /// These concern the times that a server reports. The baseline is an earlier result folder.
  bool no_timing = false;
  std::string baseline;
  std::optional<double> max_slowdown = std::nullopt;

  /// Throws for settings that do not go together. `out` is the result folder.
  void check(const std::filesystem::path& out) const;

  /// Returns one of our engines, or an empty text for a command.
  std::string our_engine() const { return engine.empty() && command.empty() ? "cpu" : engine; }
  /// Returns the name that reports show in the place of a backend.
  std::string subject() const { return command.empty() ? our_engine() : kCommandSubject; }
  Oracle oracle() const;
  bool wants_gpu_reference() const { return oracle() == Oracle::kAuto || oracle() == Oracle::kGpu; }
  /// Returns the words of the command, or none for one of our engines. Throws if it cannot be run.
  std::vector<std::string> command_words() const;
  /// Says all else that decides a verdict, in words that are the same on any machine.
  std::string settings() const;

  /// Throws if the oracle that is asked for cannot run on the chosen device.
  Verification verification(const devices::Choice& choice, const devices::LockSettings& locks,
                            const OpenEngine& open) const;
};

}  // namespace twinproof::bundle

// Trying an engine on every test of a tree.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "bundle/command_engine.h"
#include "bundle/engines.h"
#include "bundle/grading.h"
#include "report/results.h"

namespace twinproof::bundle {

/// Where the expected values come from. kAuto takes the first of the others that has any.
enum class Oracle : uint8_t { kAuto, kGolden, kGpu, kCpu };

struct Verification {
  /// One of these is under test.
  std::optional<LazyEngine> engine;
  std::optional<EngineCommand> command;
  /// Neither is the engine under test.
  LazyEngine cpu_reference;
  std::optional<LazyEngine> gpu_reference;
  Site site;

  Oracle oracle = Oracle::kAuto;
  Grading grading;
  /// A SKIP is an ERROR.
  bool forbids_skips = false;
  std::filesystem::path out;
  /// With --filter added, this replays one test.
  std::vector<std::string> replay;

  /// In reports, in the place of a backend.
  std::string subject() const { return engine ? engine->name() : "command"; }
};

/// Gives every test a result, and writes the reports into `verification.out`, after SIGINT or SIGTERM too.
/// Throws before the first test if an engine that all of them need does not open.
report::RunResult verify(const std::vector<Test>& tests, Verification& verification, report::HostRecord host,
                         const Listener& listener,
                         const std::function<void(const report::EntryResult&)>& finished);

/// Whether tests were skipped and the others compared no value. To refuse everything is to pass every
/// expected rejection, and that must not look like success.
bool only_skipped(const report::RunResult& run);

}  // namespace twinproof::bundle

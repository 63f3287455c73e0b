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

constexpr const char* kCommandSubject = "command";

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
  /// Of a divided run: the number of all its tests, and which part of it these are.
  size_t all_tests = 0;
  std::optional<report::Shard> shard;
  /// Of a Slurm job, which shares `out` with others: its own folder.
  std::filesystem::path job;

  /// Where this process's reports and scratch files go.
  const std::filesystem::path& own_folder() const { return job.empty() ? out : job; }

  /// In reports, in the place of a backend.
  std::string subject() const { return engine ? engine->name() : kCommandSubject; }
};

/// Gives every test a result, and writes the reports into `verification.out`, after SIGINT or SIGTERM too.
/// Throws before the first test if an engine that all of them need does not open.
report::RunResult verify(const std::vector<Test>& tests, Verification& verification, report::HostRecord host,
                         const Listener& listener,
                         const std::function<void(const report::EntryResult&)>& finished);

/// Throws if `out` is a folder of the tree that holds one of the tests. Result folders are not searched, so
/// later runs would pass without that test.
void check_result_folder(const std::filesystem::path& out, const std::vector<Test>& tests);

/// A result with the test's names and no verdict yet.
report::EntryResult bare_result(const Test& test, const std::string& subject);

/// Draws the conclusions that need all of a run's results, also of one that was put together from parts.
void conclude(report::RunResult& run);

/// Whether tests were skipped and the others compared no value. To refuse everything is to pass every
/// expected rejection, and that must not look like success.
bool only_skipped(const report::RunResult& run);

}  // namespace twinproof::bundle

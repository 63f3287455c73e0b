// `bundle verify` tries an engine on every test of a tree.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "kit/bundle/data/engines.h"
#include "kit/bundle/verify/command_engine.h"
#include "kit/bundle/verify/grading.h"
#include "kit/run/suite.h"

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

  /// Returns the name that reports show in the place of a backend.
  std::string subject() const { return engine ? engine->name() : kCommandSubject; }
};

/// This is what `bundle verify` was asked, as far as that can be known without a device.
struct VerifyArguments {
  /// The subject is the name of one of our engines, or kCommandSubject with the words of the command.
  std::string subject;
  std::vector<std::string> command;
  /// The settings are everything else that decides a verdict, in words that are the same on any machine.
  std::vector<std::string> settings;
  bool is_builtin = false;
};

class VerifySuite final : public run::Suite {
 public:
  /// `verification` may be absent if the tests are only to be submitted.
  VerifySuite(std::vector<Test> tests, VerifyArguments arguments, std::optional<Verification> verification);

  const std::vector<Test>& tests() const { return tests_; }

  const run::Outline& outline() const override { return outline_; }
  std::string fingerprint() const override;
  std::string recipe_of(size_t place, run::Provenance& provenance) override;
  std::vector<base::Command> commands_of(size_t place) const override;
  run::Words selection_of(const report::EntryResult& entry) const override;
  bool has_files(const report::EntryResult& result, const std::filesystem::path& out) const override;

  /// Throws if an engine that all tests need does not open.
  std::map<std::string, report::BackendRecord> open(const run::Context& context,
                                                    const std::vector<size_t>& places) override;
  report::EntryResult run(size_t place) override;
  void conclude(report::RunResult& result) const override;

 private:
  std::vector<run::Input> engine_files(run::Provenance& provenance) const;

  std::vector<Test> tests_;
  VerifyArguments arguments_;
  std::optional<Verification> verification_;
  run::Outline outline_;
  const run::Context* context_ = nullptr;
  std::string engine_hash_;
  std::map<std::filesystem::path, std::string> folder_hashes_;
  std::map<report::Verdict, size_t> wrong_;
};

/// Draws the conclusions that need all of a run's results, also of one that was put together from parts.
void conclude(report::RunResult& run);

/// Returns the exit code of `bundle verify` for these results.
int exit_code_of(const report::RunResult& run);

}  // namespace twinproof::bundle

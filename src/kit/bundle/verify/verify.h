// `bundle verify` tries an engine on every test of a tree.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "kit/bundle/verify/request.h"
#include "kit/run/suite.h"

namespace twinproof::bundle {

class VerifySuite final : public run::Suite {
 public:
  /// `verification` may be absent if the tests are only to be submitted.
  VerifySuite(std::vector<Test> tests, const VerifyRequest& request,
              std::optional<Verification> verification);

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
  std::string subject_;
  run::Words command_;
  std::string settings_;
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

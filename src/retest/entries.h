#pragma once

#include "retest/run_context.h"

namespace twinproof::retest {

/// A result with the entry's names and no steps.
report::EntryResult bare_result(const Entry& entry, report::Verdict verdict, std::string reason = "");

/// Whether the files that its steps kept are still in the result folder.
bool has_outputs(const report::EntryResult& result, const std::filesystem::path& out);

/// The result of an entry that cannot run: its device is absent, or something that it needs is missing.
std::optional<report::EntryResult> obstacle_of(const RunContext& run, const Entry& entry);

/// Runs the entry, or with --resume takes its stored result if that still holds, and fills its folder.
/// `obstacle` is the result of `obstacle_of`, found before anything ran.
report::EntryResult run_entry(RunContext& run, const Entry& entry,
                              const std::optional<report::EntryResult>& obstacle);

}  // namespace twinproof::retest

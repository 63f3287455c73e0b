// Each report is a function from a RunResult (results.h) to text, in a source file of its own. write_reports
// (result_folder.h) calls those in kReportFiles, and they take their sentences from wording.h.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/secrets.h"
#include "kit/report/results.h"

namespace twinproof::report {

std::string terminal(const RunResult& run, bool colour);
std::string markdown(const RunResult& run);
std::string tsv(const RunResult& run);
std::string host_text(const RunResult& run);
std::string junit(const RunResult& run);
std::string html(const RunResult& run);

/// The version of results.json, whose reader throws for a later one. docs/results.md has the format.
constexpr int kResultsVersion = 1;
std::string json(const RunResult& run);
RunResult parse_json(std::string_view text);

/// A record carries one step from one process to another.
std::string record_of(const StepResult& step);
StepResult parse_record(std::string_view text);

/// Masks the secrets in every text of a result, but for the names of its rows, steps and files.
void mask_secrets(EntryResult& entry, const base::Secrets& secrets);
void mask_secrets(RunResult& run, const base::Secrets& secrets);

struct ReportFile {
  const char* name;
  std::string (*write)(const RunResult&);
};

constexpr const char* kResultsFile = "results.json";
/// This file in an entry's folder gets its result, in the same format, as soon as that is known.
constexpr const char* kEntryFile = "result.json";
inline constexpr ReportFile kReportFiles[] = {{"host.txt", host_text}, {"summary.md", markdown},
                                              {"summary.tsv", tsv},    {"junit.xml", junit},
                                              {"report.html", html},   {kResultsFile, json}};

/// Escapes `text` so that it stays text in a cell or a paragraph of GitHub's Markdown.
std::string escape_markdown(std::string_view text);

/// Lays out left-aligned columns, two spaces apart, under the heading that comes first.
std::string columns(const std::vector<std::vector<std::string>>& rows);

}  // namespace twinproof::report

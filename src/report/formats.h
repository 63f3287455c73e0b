// The reports, one source file each.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "host/secrets.h"
#include "report/results.h"

namespace twinproof::report {

std::string terminal(const RunResult& run, bool colour);
std::string markdown(const RunResult& run);
std::string tsv(const RunResult& run);
std::string host_text(const RunResult& run);
std::string junit(const RunResult& run);
std::string html(const RunResult& run);

/// results.json, and its reader, which throws for a file of a later version. docs/results.md has the format.
constexpr int kResultsVersion = 1;
std::string json(const RunResult& run);
RunResult parse_json(std::string_view text);

/// Masks the secrets in every text of a result, but for the names of its rows, steps and files.
void mask_secrets(EntryResult& entry, const host::Secrets& secrets);
void mask_secrets(RunResult& run, const host::Secrets& secrets);

/// Every report that a result folder holds, with its file's name.
struct ReportFile {
  const char* name;
  std::string (*write)(const RunResult&);
};

constexpr const char* kResultsFile = "results.json";
/// In an entry's folder: its result in the same format, written as soon as it is known.
constexpr const char* kEntryFile = "result.json";
inline constexpr ReportFile kReportFiles[] = {{"host.txt", host_text}, {"summary.md", markdown},
                                              {"summary.tsv", tsv},    {"junit.xml", junit},
                                              {"report.html", html},   {kResultsFile, json}};

/// `text` for a cell or a paragraph of GitHub's Markdown, in which it stays text.
std::string escape_markdown(std::string_view text);

/// Left-aligned columns, two spaces apart; the first row is the heading.
std::string columns(const std::vector<std::vector<std::string>>& rows);

}  // namespace twinproof::report

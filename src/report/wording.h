// The sentences that all reports share. They hold users' text as it is: each format escapes it.
#pragma once

#include <string>
#include <vector>

#include "report/results.h"

namespace twinproof::report {

/// Such as "0.412 ms/frame ±3%, speed-up 21.1x over 8.70 ms/frame ±1%".
std::string describe(const Timing& timing);

/// What an entry found, one fact a line, the reason for its verdict first.
std::vector<std::string> details(const EntryResult& entry);

/// `details` on one line.
std::string notes(const EntryResult& entry);

/// The counts, and a plain word if the run proved nothing.
std::string last_line(const RunResult& run);

/// What a report for people lists: every entry, unless the run is abridged.
struct Excerpt {
  std::vector<EntryResult> entries;
  /// Lines about the others: the commonest reasons for a SKIP, and where to find them all.
  std::vector<std::string> rest;
};

Excerpt excerpt(const RunResult& run);

/// Label and value of each fact about the machine and the build.
std::vector<std::pair<std::string, std::string>> host_facts(const RunResult& run);

/// Three digits and a unit: ms, or ns below a microsecond.
std::string duration(double seconds);

}  // namespace twinproof::report

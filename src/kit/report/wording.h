// The sentences that all reports share. They hold users' text as it is, and each format escapes it.
#pragma once

#include <string>
#include <vector>

#include "kit/report/results.h"

namespace twinproof::report {

/// Returns a text such as "0.412 ms/frame ±3%, speed-up 21.1x over 8.70 ms/frame ±1%".
std::string describe(const Timing& timing);

/// Returns the twin's rates, each with its share of the device's limit, or nothing if none is known.
std::string rates_of(const Timing& timing);

/// Lists the rest of what is known of a function that was timed in process, a sentence a line.
std::vector<std::string> call_details(const Timing& timing);

/// Lists what an entry found, one fact a line, starting with the reason for its verdict.
std::vector<std::string> details(const EntryResult& entry);

std::string notes(const EntryResult& entry);

/// Gives the count of each verdict, and says so if the run proved nothing.
std::string last_line(const RunResult& run);

/// The entries that a report for people lists, which are all of them unless the run is abridged.
struct Excerpt {
  std::vector<EntryResult> entries;
  /// These lines sum up the entries left out: the commonest reasons for a SKIP, and where to find them all.
  std::vector<std::string> rest;
};

Excerpt excerpt(const RunResult& run);

std::vector<std::pair<std::string, std::string>> host_facts(const RunResult& run);

/// Prints three digits and a unit: ms, or µs below a tenth of one, or ns below a microsecond.
std::string duration(double seconds);
/// Prints three digits and a prefix, as in "2.71 TB/s".
std::string quantity(double value, std::string_view unit);
std::string three_digits(double value);

}  // namespace twinproof::report

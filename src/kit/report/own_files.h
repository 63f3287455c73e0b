// These tell the files of a result folder from other people's by what they hold, since a name proves nothing.
// No function here follows a symbolic link at the end of its path.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace twinproof::report {

/// The marker is not hidden, because CI systems leave hidden files out of what they upload.
constexpr const char* kMarkerFile = "twinproof.tag";
constexpr int kMarkerVersion = 1;
constexpr const char* kLogFile = "log.txt";
constexpr const char* kJobOrderFile = "order.json";

std::string marker_text();
/// Returns nothing for a folder without our marker.
std::optional<int> marked_version(const std::filesystem::path& folder);

/// Returns whether `file` has the name of one of kReportFiles, and begins as that report does.
bool is_our_report(const std::filesystem::path& file);
/// Returns whether the folder holds the log or the result of a ledger's entry or a bundle's test.
bool is_folder_of_an_entry(const std::filesystem::path& folder);
bool is_folder_of_a_job(const std::filesystem::path& folder);

/// A path that cannot be examined counts as not found.
std::filesystem::file_type type_of(const std::filesystem::path& path);
/// Returns the first few thousand bytes of a regular file, and nothing for anything else.
std::optional<std::string> start_of(const std::filesystem::path& file);
/// Only a folder has items. To list a folder that a link leads to, end its path with a slash.
std::vector<std::filesystem::path> items_in(const std::filesystem::path& folder);

}  // namespace twinproof::report

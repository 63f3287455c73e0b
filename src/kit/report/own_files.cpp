#include "kit/report/own_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "base/text.h"
#include "kit/report/formats.h"

namespace twinproof::report {
namespace fs = std::filesystem;
namespace {

constexpr std::streamoff kExcerptBytes = 8192;
constexpr std::string_view kMarkerOpening = "twinproof result folder, version ";

std::string excerpt_at(const fs::path& file, std::streamoff offset) {
  std::string text(kExcerptBytes, '\0');
  std::ifstream in(file, std::ios::binary);
  text.resize(static_cast<size_t>(in.seekg(offset).read(text.data(), kExcerptBytes).gcount()));
  return text;
}

bool has_text(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool has_verdict(std::string_view text, std::string_view before, std::string_view after) {
  using enum Verdict;
  return std::ranges::any_of(std::array{kPass, kFail, kError, kSkip, kDryRun}, [&](Verdict verdict) {
    return has_text(text, fmt::format("{}{}{}", before, name_of(verdict), after));
  });
}

bool is_result_json(std::string_view text) {
  return text.starts_with("{\n \"") && has_text(text, "\n \"baseline\": \"") &&
         has_text(text, "\n \"entries\": [");
}

/// A finished log ends with its verdict. One that was cut short still names its backend, as its folder does.
bool is_entry_log(const fs::path& file) {
  const std::optional<std::string> start = start_of(file);
  if (!start) return false;
  if (start->starts_with("# ") &&
      has_text(start->substr(0, start->find('\n')), " on " + file.parent_path().filename().string()))
    return true;
  const auto size = static_cast<std::streamoff>(fs::file_size(file));
  return has_verdict("\n" + excerpt_at(file, std::max<std::streamoff>(size - kExcerptBytes, 0)), "\n# ",
                     ": ") ||
         (start->starts_with("# ") && has_text(*start, "\n## ") && has_text(*start, "\n$ "));
}

}  // namespace

std::string marker_text() {
  return fmt::format(
      "{}{}\ntwinproof writes to a folder that has this file, and replaces its own files in it.\n",
      kMarkerOpening, kMarkerVersion);
}

std::optional<int> marked_version(const fs::path& folder) {
  const std::string text = start_of(folder / kMarkerFile).value_or("");
  if (!text.starts_with(kMarkerOpening)) return std::nullopt;
  return base::parse_number<int>(base::trim(text.substr(0, text.find('\n')).substr(kMarkerOpening.size())));
}

bool is_our_report(const fs::path& file) {
  const std::optional<std::string> start = start_of(file);
  if (!start) return false;
  const std::string& text = *start;
  const fs::path name = file.filename();
  if (name == kResultsFile) return is_result_json(text);
  if (name == "host.txt") return text.starts_with("time: ") && has_text(text, "\ntwinproof: ");
  if (name == "summary.md") return text.starts_with("### twinproof: ");
  if (name == "summary.tsv") return text.empty() || has_verdict(text.substr(0, text.find('\n')), "\t", "\t");
  if (name == "junit.xml") return has_text(text, "?>\n<testsuites name=\"twinproof\" ");
  return name == "report.html" && text.starts_with("<!doctype html>") && has_text(text, "<title>twinproof: ");
}

bool is_folder_of_an_entry(const fs::path& folder) {
  return type_of(folder) == fs::file_type::directory &&
         (is_result_json(start_of(folder / kEntryFile).value_or("")) || is_entry_log(folder / kLogFile));
}

bool is_folder_of_a_job(const fs::path& folder) {
  const std::string order = start_of(folder / kJobOrderFile).value_or("");
  return type_of(folder) == fs::file_type::directory && has_text(order, "\n \"fingerprint\": ") &&
         has_text(order, "\n \"stamps\": ");
}

fs::file_type type_of(const fs::path& path) {
  std::error_code error;
  const fs::file_type type = fs::symlink_status(path, error).type();
  return error ? fs::file_type::not_found : type;
}

std::optional<std::string> start_of(const fs::path& file) {
  if (type_of(file) != fs::file_type::regular) return std::nullopt;
  return excerpt_at(file, 0);
}

std::vector<fs::path> items_in(const fs::path& folder) {
  if (type_of(folder) != fs::file_type::directory) return {};
  std::error_code unreadable;
  std::vector<fs::path> items(fs::directory_iterator(folder, unreadable), fs::directory_iterator{});
  std::ranges::sort(items);
  return items;
}

}  // namespace twinproof::report

#include "kit/report/entry_folder.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/files.h"
#include "base/hash.h"
#include "base/text.h"
#include "kit/report/formats.h"
#include "kit/report/own_files.h"
#include "twinproof/error.h"

namespace twinproof::report {
namespace fs = std::filesystem;
namespace {

constexpr const char* kKeptGraph = "graph.json";
constexpr std::string_view kTensorStem = "tensor";
constexpr std::array kTensorFolders = {"inputs", "expected", "outputs"};

bool is_plain_name(const std::string& name) {
  return !name.empty() && !name.starts_with('.') &&
         name.find_first_of(std::string_view("/\0", 2)) == std::string::npos;
}

bool is_entry_name(const fs::path& name) {
  if (!name.has_parent_path() || !std::ranges::all_of(name, is_plain_name, &fs::path::native)) return false;
  const fs::path row = *name.begin();
  return row != kMarkerFile &&
         std::ranges::none_of(kReportFiles, [&](const ReportFile& file) { return row == file.name; });
}

/// Returns the outputs that the folder's result names, and the copies that a differing repeat leaves.
std::vector<std::string> recorded_outputs(const fs::path& folder) {
  std::vector<EntryResult> entries;
  try {
    if (start_of(folder / kEntryFile)) entries = parse_json(base::read_file(folder / kEntryFile)).entries;
  } catch (const Error&) {
    return {};
  }
  std::vector<std::string> names;
  for (const EntryResult& entry : entries) {
    for (const StepResult& step : entry.steps) {
      for (const fs::path output : step.outputs) {
        if (!is_plain_name(output)) continue;
        names.push_back(output);
        names.push_back(output.stem().string() + "-again" + output.extension().string());
      }
    }
  }
  return names;
}

/// A bundle's test that went wrong keeps its graph, and its tensors as tensorUID.bin.
void remove_tensors(const fs::path& folder) {
  if (type_of(folder / kTensorFolders[0]) != fs::file_type::directory) return;
  fs::remove(folder / kKeptGraph);
  for (const char* name : kTensorFolders) {
    for (const fs::path& file : items_in(folder / name)) {
      const std::string stem = file.stem();
      if (file.extension() == ".bin" && stem.starts_with(kTensorStem) &&
          base::parse_number<int64_t>(stem.substr(kTensorStem.size())))
        fs::remove(file);
    }
    if (std::error_code not_empty; type_of(folder / name) == fs::file_type::directory)
      fs::remove(folder / name, not_empty);
  }
}

/// What is already at the target is somebody else's, and stays.
void copy_absent(const fs::path& source, const fs::path& target) {
  using enum fs::file_type;
  const fs::file_type type = type_of(source);
  if (type_of(target) == not_found) {
    if (type == directory) base::make_folders(target);
    if (type == regular) fs::copy_file(source, target);
    if (type == symlink) fs::copy_symlink(source, target);
  }
  if (type != directory || type_of(target) != directory) return;
  for (const fs::directory_entry& item : fs::directory_iterator(source))
    copy_absent(item.path(), target / item.path().filename());
}

[[noreturn]] void refuse_in_the_way(const fs::path& path) {
  throw Error(
      fmt::format("twinproof did not write {}, which is where an entry's files go; move it, or choose "
                  "another --out",
                  path.string()));
}

}  // namespace

std::string file_name(std::string_view name) {
  constexpr size_t kLongest = 120;
  const bool is_report =
      name == kMarkerFile ||
      std::ranges::any_of(kReportFiles, [&](const ReportFile& file) { return name == file.name; });
  std::string result;
  for (const unsigned char letter : name) {
    const bool inner = !result.empty() && (letter == '-' || (letter == '.' && !is_report));
    const bool plain = std::isalnum(letter) != 0 || letter == '_' || letter == '=' || letter == '+' || inner;
    result += plain ? std::string(1, static_cast<char>(letter)) : fmt::format("%{:02X}", letter);
  }
  return result.size() > kLongest ? result.substr(0, kLongest - 33) + "~" + base::hash_text(name) : result;
}

void check_entry_folder(const fs::path& out, const fs::path& name, const std::vector<std::string>& outputs) {
  using enum fs::file_type;
  if (!is_entry_name(name))
    throw Error(fmt::format("'{}' cannot be the folder of an entry", base::one_line(name.string())));
  fs::path folder = out;
  for (const fs::path& step : name) {
    const fs::file_type type = type_of(folder /= step);
    if (type == not_found) return;
    if (type != directory) refuse_in_the_way(folder);
  }
  // A run that is killed at once leaves an empty log.
  const bool is_ours = is_folder_of_an_entry(folder) || start_of(folder / kLogFile) == "";
  for (const char* own : {kLogFile, kEntryFile}) {
    const fs::file_type type = type_of(folder / own);
    if (type != not_found && (!is_ours || type != regular)) refuse_in_the_way(folder / own);
  }
  if (is_ours) return;
  for (const std::string& output : outputs) {
    if (type_of(folder / output) != not_found) refuse_in_the_way(folder / output);
  }
}

void clear_entry_folder(const fs::path& out, const fs::path& name, const std::vector<std::string>& outputs) {
  check_entry_folder(out, name, outputs);
  const fs::path folder = out / name;
  if (type_of(folder / kLogFile) == fs::file_type::not_found && !is_folder_of_an_entry(folder)) return;
  const std::vector<std::string> recorded = recorded_outputs(folder);
  // The result is removed first, so that --resume never finds one without its files. The log is removed last,
  // since it shows whose the files are.
  fs::remove(folder / kEntryFile);
  for (const std::string& output : recorded) fs::remove_all(folder / output);
  for (const std::string& output : outputs) fs::remove_all(folder / output);
  remove_tensors(folder);
  fs::remove(folder / kLogFile);
  std::error_code not_empty;
  fs::remove(folder, not_empty);
}

void copy_entry_folder(const fs::path& from, const fs::path& out, const fs::path& name) {
  check_entry_folder(out, name);
  clear_entry_folder(out, name, recorded_outputs(from / name));
  if (!fs::is_directory(from / name)) return;
  base::make_folders(out / name);
  copy_absent(from / name / kLogFile, out / name / kLogFile);
  copy_absent(from / name / "", out / name);
}

}  // namespace twinproof::report

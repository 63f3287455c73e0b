#include "kit/dvc/format/ignore.h"

#include <fnmatch.h>

#include <algorithm>
#include <span>

#include "base/files.h"
#include "base/staged_file.h"
#include "base/text.h"
#include "twinproof/error.h"

namespace twinproof::dvc {
namespace fs = std::filesystem;
namespace {

using Segments = std::span<const std::string>;

bool segments_match(Segments pattern, Segments path) {
  if (pattern.empty() || path.empty()) return pattern.empty() && path.empty();
  if (pattern[0] != "**")
    return ::fnmatch(pattern[0].c_str(), path[0].c_str(), 0) == 0 &&
           segments_match(pattern.subspan(1), path.subspan(1));
  return pattern.size() == 1 || segments_match(pattern.subspan(1), path) ||
         segments_match(pattern, path.subspan(1));
}

struct IgnoreRule {
  size_t depth;  // The rule's file lies this many folders below the root.
  std::vector<std::string> pattern;
  bool is_negated;
  bool needs_folder;
};

using IgnoreRules = std::vector<IgnoreRule>;

void read_rules(const fs::path& file, size_t depth, IgnoreRules& rules) {
  if (std::error_code absent; !fs::is_regular_file(file, absent)) return;
  const std::string text = base::read_file(file);
  for (std::string line : base::split(base::without_bom(text), '\n')) {
    while (line.ends_with('\r') || (line.ends_with(' ') && !line.ends_with("\\ "))) line.pop_back();
    if (line.empty() || line.starts_with('#')) continue;
    IgnoreRule rule{depth, {}, line.starts_with('!'), line.ends_with('/')};
    if (rule.needs_folder) line.pop_back();
    if (rule.is_negated) line.erase(0, 1);
    if (line.find('/') == std::string::npos) line.insert(0, "**/");
    rule.pattern = base::split(line.substr(line.starts_with('/') ? 1 : 0), '/');
    rules.push_back(std::move(rule));
  }
}

bool is_ignored(const IgnoreRules& rules, Segments path, bool is_folder) {
  for (size_t i = rules.size(); i-- > 0;) {
    const IgnoreRule& rule = rules[i];
    if ((is_folder || !rule.needs_folder) && segments_match(rule.pattern, path.subspan(rule.depth)))
      return !rule.is_negated;
  }
  return false;
}

struct Walker {
  Walk walk;
  std::vector<std::string> place;  // These folders lead here from the root.
  IgnoreRules of_dvc;
  IgnoreRules of_git;
  std::vector<fs::path> found;

  void read_rules_in(const fs::path& folder) {
    read_rules(folder / ".dvcignore", place.size(), of_dvc);
    if (walk == Walk::kSearch) read_rules(folder / ".gitignore", place.size(), of_git);
  }

  void visit(const fs::path& folder) {
    std::error_code error;
    const std::vector<fs::directory_entry> entries(fs::directory_iterator(folder, error), {});
    if (error) throw Error("could not list " + folder.string(), error.value());
    const auto is_folder = [](const fs::directory_entry& entry) {
      return !entry.is_symlink() && entry.is_directory();
    };
    const auto has = [&](const char* name) {
      return std::ranges::any_of(entries,
                                 [&](const auto& entry) { return entry.path().native().ends_with(name); });
    };
    if (!place.empty() && has("/.dvc")) return;

    const std::pair outer(of_dvc.size(), of_git.size());
    if (has("/.dvcignore") || std::ranges::any_of(entries, is_folder)) read_rules_in(folder);
    for (const fs::directory_entry& entry : entries) {
      place.push_back(entry.path().filename());
      // dvc neither follows a link to a folder nor takes it for a file.
      std::error_code broken;
      const bool is_passed_over = place.back() == ".git" || place.back() == ".dvc" ||
                                  (entry.is_symlink() && entry.is_directory(broken));
      if (!is_passed_over && !is_ignored(of_dvc, place, is_folder(entry))) {
        if (!is_folder(entry)) {
          found.push_back(entry.path());
        } else if (!is_ignored(of_git, place, true)) {
          visit(entry.path());
        }
      }
      place.pop_back();
    }
    of_dvc.resize(outer.first);
    of_git.resize(outer.second);
  }
};

}  // namespace

std::vector<fs::path> files_below(const fs::path& root, const fs::path& folder, Walk walk) {
  Walker walker{.walk = walk, .of_dvc = {{.pattern = {"**", ".hg"}, .needs_folder = true}}};
  fs::path above = root;
  for (const fs::path& name : folder == root ? fs::path() : folder.lexically_relative(root)) {
    walker.read_rules_in(above);
    walker.place.push_back(name);
    above /= name;
  }
  walker.visit(folder);
  return std::move(walker.found);
}

std::string ignore_line(const fs::path& file) {
  std::string line = "/";
  for (const char c : file.filename().string()) {
    if (std::string_view("[]!*#?\\").find(c) != std::string_view::npos) line += '\\';
    line += c;
  }
  if (line.ends_with(' ')) line.insert(line.size() - 1, "\\");
  return line;
}

bool edit_gitignore(const fs::path& folder, const std::vector<std::string>& added,
                    const std::vector<std::string>& removed) {
  const fs::path file = folder / ".gitignore";
  if (fs::is_symlink(file)) throw Error(file.string() + " is a link, which git does not follow");
  const std::string old = fs::exists(file) ? base::read_file(file) : "";
  const char* newline = old.find("\r\n") == std::string::npos ? "\n" : "\r\n";
  std::set<std::string> wanted(added.begin(), added.end());
  const std::set<std::string> unwanted(removed.begin(), removed.end());
  std::vector<std::string> lines = base::split(old, '\n');
  if (lines.back().empty()) lines.pop_back();
  std::string text;
  bool dropped_any = false;
  for (std::string& line : lines) {
    if (line.ends_with('\r')) line.pop_back();
    const std::string rule(base::without_bom(line));
    wanted.erase(rule);
    if (unwanted.contains(rule)) {
      dropped_any = true;
    } else {
      text += line + newline;
    }
  }
  if (wanted.empty() && !dropped_any) return false;
  for (const std::string& line : added) {
    if (wanted.erase(line) > 0) text += line + newline;
  }
  if (text.empty()) {
    fs::remove(file);
  } else {
    base::replace_text(file, text);
  }
  return true;
}

}  // namespace twinproof::dvc

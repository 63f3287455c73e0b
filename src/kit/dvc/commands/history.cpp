#include "kit/dvc/commands/history.h"

#include <fmt/format.h>

#include "base/files.h"
#include "base/text.h"
#include "kit/dvc/commands/git.h"
#include "twinproof/error.h"

namespace twinproof::dvc {
namespace fs = std::filesystem;
namespace {

using Names = std::vector<std::string>;

bool names_data(std::string_view path) { return path.ends_with(".dvc") || path.ends_with("dvc.lock"); }

/// Calls git with a few hundred of `names` at a time, and joins what it prints.
std::string git_on_each(const fs::path& root, const Names& arguments, const std::set<std::string>& names) {
  constexpr size_t kAtOnce = 500;
  std::string printed;
  for (auto name = names.begin(); name != names.end();) {
    Names part = arguments;
    while (name != names.end() && part.size() < kAtOnce) part.push_back(*name++);
    printed += ask_git(root, part);
  }
  return printed;
}

/// Returns the commits at the ends of the branches and tags of git's remotes.
std::set<std::string> published_ends(const fs::path& root) {
  std::set<std::string> ends;
  for (const std::string& remote : base::split(ask_git(root, {"remote"}), '\n')) {
    if (remote.empty()) continue;
    for (const std::string& line :
         base::split(ask_git(root, {"ls-remote", "--heads", "--tags", "--", remote}), '\n')) {
      if (!line.empty()) ends.insert(line.substr(0, line.find('\t')));
    }
  }
  return ends;
}

void require_whole_history(const fs::path& root, bool asks_origin) {
  if (base::trim(ask_git(root, {"rev-parse", "--is-shallow-repository"})) != "false")
    throw Error(root.string() +
                " is shallow, so it cannot tell what older commits name; run git fetch --unshallow");
  if (!asks_origin) return;
  const std::set<std::string> ends = published_ends(root);
  const std::string advice =
      "this clone lacks commits of a git remote, which may name data; fetch all its branches and tags";
  std::string unreached;
  try {
    unreached = git_on_each(root, {"rev-list", "-1", "--not", "--all", "--reflog", "--not"}, ends);
  } catch (const Error&) {
    throw Error(advice);
  }
  if (!unreached.empty()) throw Error(advice);
}

/// Each record of `listing` ends in a tab and a path, and has its blob as this word.
void add_listed_blobs(const std::string& listing, size_t word, std::set<std::string>& blobs) {
  for (const std::string& record : base::split(listing, '\0')) {
    if (names_data(record) && !record.starts_with("160000"))
      blobs.insert(base::split(record.substr(0, record.find('\t')), ' ').at(word));
  }
}

void add_every_version(const fs::path& root, std::set<std::string>& blobs) {
  // The user's settings for git log must not hide a commit or a path.
  const std::string changes = ask_git(root, {"-c",
                                             "log.diffMerges=separate",
                                             "-c",
                                             "diff.relative=false",
                                             "log",
                                             "--all",
                                             "--reflog",
                                             "--full-history",
                                             "--root",
                                             "-m",
                                             "--raw",
                                             "--no-abbrev",
                                             "--no-renames",
                                             "--no-color",
                                             "--no-show-signature",
                                             "--diff-filter=d",
                                             "--format=",
                                             "--",
                                             ":(top)*.dvc",
                                             ":(top)*dvc.lock"});
  for (const std::string& line : base::split(changes, '\n')) {
    const Names words = base::split(line.substr(0, line.find('\t')), ' ');
    if (line.starts_with(':') && words.at(1) != "160000") blobs.insert(words.at(3));
  }
}

/// A tag may name a tree that is in no commit.
Names tagged_trees(const fs::path& root) {
  Names trees;
  for (const std::string& line : base::split(
           ask_git(root, {"for-each-ref", "--format=%(objectname) %(objecttype)%(*objecttype)"}), '\n')) {
    if (line.ends_with("tree")) trees.push_back(line.substr(0, line.find(' ')));
  }
  return trees;
}

std::vector<fs::path> worktrees_of(const fs::path& root) {
  constexpr std::string_view kKey = "worktree ";
  std::vector<fs::path> folders;
  for (const std::string& line : base::split(ask_git(root, {"worktree", "list", "--porcelain"}), '\n')) {
    if (line.starts_with(kKey) && fs::exists(fs::path(line.substr(kKey.size())) / ".git"))
      folders.emplace_back(line.substr(kKey.size()));
  }
  return folders;
}

void add_repository(const fs::path& root, const Names& revisions, bool asks_origin,
                    std::set<std::string>& hashes);

/// No rule to ignore files holds here. A submodule may keep its data in our cache, so all its history counts.
void add_workspace(const fs::path& top, std::set<std::string>& hashes) {
  for (auto item = fs::recursive_directory_iterator(top); item != fs::end(item); ++item) {
    const fs::path& path = item->path();
    if (path.filename() == ".git" || path.filename() == ".dvc") {
      item.disable_recursion_pending();
    } else if (names_data(path.native()) && item->is_regular_file()) {
      add_hashes(base::read_file(path), hashes);
    }
  }
  for (const std::string& record : base::split(ask_git(top, {"ls-files", "-s", "-z"}), '\0')) {
    const fs::path folder = top / record.substr(record.find('\t') + 1);
    if (record.starts_with("160000") && fs::exists(folder / ".git"))
      add_repository(folder, {}, false, hashes);
  }
}

void add_repository(const fs::path& root, const Names& revisions, bool asks_origin,
                    std::set<std::string>& hashes) {
  std::set<std::string> blobs;
  if (revisions.empty()) {
    require_whole_history(root, asks_origin);
    add_every_version(root, blobs);
  }
  for (const std::string& tree : revisions.empty() ? tagged_trees(root) : revisions)
    add_listed_blobs(ask_git(root, {"ls-tree", "-r", "-z", "--full-tree", "--end-of-options", tree}), 2,
                     blobs);
  std::set<fs::path> tops = {folder_with(root, ".git").value()};
  for (const fs::path& top : worktrees_of(root)) tops.insert(top);
  for (const fs::path& top : tops) {
    add_listed_blobs(ask_git(top, {"ls-files", "-s", "-z"}), 1, blobs);
    add_workspace(top, hashes);
  }
  add_hashes(git_on_each(root, {"show", "--no-textconv"}, blobs), hashes);
}

}  // namespace

void add_hashes(std::string_view text, std::set<std::string>& hashes) {
  constexpr size_t kDigits = 32;
  constexpr std::string_view kListing = ".dir";
  size_t run = 0;
  for (size_t end = 1; end <= text.size(); ++end) {
    run = std::string_view("0123456789abcdef").find(text[end - 1]) == std::string_view::npos ? 0 : run + 1;
    if (run >= kDigits)
      hashes.emplace(text.substr(end - kDigits,
                                 kDigits + (text.substr(end).starts_with(kListing) ? kListing.size() : 0)));
  }
}

std::set<std::string> named_hashes(const fs::path& root, const Names& revisions, bool asks_origin) {
  if (!folder_with(root, ".git"))
    throw Error(root.string() + " is in no git repository, so its history is not known");
  std::set<std::string> hashes;
  add_repository(root, revisions, asks_origin, hashes);
  return hashes;
}

}  // namespace twinproof::dvc

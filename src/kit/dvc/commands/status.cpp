#include <fmt/format.h>

#include "base/parallel.h"
#include "base/text.h"
#include "kit/dvc/commands/uncommitted.h"

namespace twinproof::dvc {
namespace {

/// Returns an item's objects, which are a folder's files and its listing, or the one file.
std::vector<Entry> objects_of(Project& project, const Item& item, bool asks_remote) {
  if (!item.output->is_folder()) return {item.entry};
  auto entries = entries_in(project, item.entry, {.asks_remote = asks_remote, .keeps = false})
                     .value_or(std::vector<Entry>());
  entries.push_back(item.entry);
  entries.back().size.reset();  // A folder's size is that of its files.
  return entries;
}

void check_item(Project& project, const Item& item, bool asks_remotes, Reporter& reporter) {
  const Workspace workspace = compare_workspace(project, item, reporter);
  const std::string& md5 = item.entry.object.md5;
  if (workspace == Workspace::kAbsent)
    reporter.finding(item.entry.path, fmt::format("not pulled: `twinproof bundle pull` fetches {}", md5));
  if (md5.empty() || !item.output->is_cached) return;

  const bool asks_remote = asks_remotes && item.output->is_pushed;
  for (const Entry& entry : objects_of(project, item, asks_remote)) {
    const bool is_cached = project.cache().has_intact(entry.object);
    if (!is_cached && workspace == Workspace::kAsCommitted)
      reporter.finding(entry.path,
                       fmt::format("not in the cache: `twinproof bundle commit` saves {}", entry.object.md5));
    if (!asks_remote) continue;
    Holding holding = Holding::kAbsent;
    project.with_remote(entry.remote, [&](Remote& remote) {
      holding = remote.holding(entry.object, entry.size,
                               is_cached ? project.cache().path_of(entry.object) : entry.path);
    });
    if (holding == Holding::kIntact) continue;
    reporter.finding(entry.path, is_cached || workspace == Workspace::kAsCommitted
                                     ? fmt::format("not pushed: the remote '{}' has {} {}", entry.remote,
                                                   holding == Holding::kDamaged ? "a damaged" : "no intact",
                                                   entry.object.md5)
                                     : lost(entry, holding));
  }
}

}  // namespace

Report status(const CommandOptions& options, bool asks_remotes) {
  Project project(root_of(options));
  Reporter reporter(options.on_progress);
  const Selection selection = select(project, options, reporter);
  reporter.advance({.total = selection.items.size()});
  base::in_parallel(selection.items.size(), options.jobs, [&](size_t i) {
    const Item& item = selection.items[i];
    reporter.attempt(item.entry.path, [&] { check_item(project, item, asks_remotes, reporter); });
    reporter.advance({.done = 1});
  });
  reporter.attempt({}, [&] {
    const GitFiles tracked(selection.folder, GitFiles::Kind::kTracked);
    for (const Item& item : selection.items) {
      if (item.output->is_cached && tracked.has(item.entry.path))
        reporter.finding(item.entry.path, kTrackedByGit);
    }
    for (const std::filesystem::path& file : report_unnamed(selection, tracked, reporter))
      reporter.note(file, "tracked by git, and in no pointer");
  });
  return reporter.finish(
      fmt::format("{} checked{}", base::counted(selection.items.size(), "output"),
                  asks_remotes ? ", with the remotes" : ", without the remotes (--cloud)"));
}

}  // namespace twinproof::dvc

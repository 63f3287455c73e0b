// This is `gc`. Whatever keeps it from knowing all that is named stops it before it deletes anything.
#include <fmt/format.h>

#include <atomic>
#include <ctime>

#include "base/ascii.h"
#include "base/parallel.h"
#include "base/text.h"
#include "kit/dvc/commands/history.h"
#include "kit/dvc/commands/selection.h"
#include "twinproof/error.h"

namespace twinproof::dvc {
namespace {

constexpr double kSecondsInADay = 86'400;
/// Data is pushed before the commit that names it is.
constexpr double kDaysOfGrace = 14;

std::optional<std::string> find_listing(Project& project, const std::string& md5) {
  std::optional<std::string> text;
  const auto look_in = [&](Remote& place) {
    for (const Hashing hashing : {Hashing::kMd5, Hashing::kLegacyMd5}) {
      if (!text) text = listing_at(place, {md5, hashing});
    }
  };
  look_in(project.cache());
  for (const std::string& name : project.config().remote_names()) {
    if (!text) project.with_remote(name, look_in);
  }
  return text;
}

void add_files_of_folders(Project& project, bool force, std::set<std::string>& hashes) {
  for (const std::string& md5 : std::set(hashes)) {
    if (!md5.ends_with(".dir")) continue;
    const std::optional<std::string> listing = find_listing(project, md5);
    if (!listing && !force)
      throw Error(fmt::format(
          "a pointer names the folder {}, whose list of files is lost; --force gives up those files", md5));
    add_hashes(listing.value_or(""), hashes);
  }
}

}  // namespace

Report collect_garbage(const CommandOptions& options, const Collection& collection) {
  Project project(root_of(options));
  project.lock(options.on_waiting);
  const bool is_remote = collection.is_cloud || !options.remote.empty();
  if (!is_remote && !options.force && !base::is_within(project.cache().root(), project.root()))
    throw Error(fmt::format("other repositories may use the cache {}; if none does, give --force",
                            project.cache().root().string()));
  std::set<std::string> named = named_hashes(project.root(), collection.revisions, is_remote);
  add_files_of_folders(project, options.force, named);

  Reporter reporter(options.on_progress);
  const std::time_t now = std::time(nullptr);
  const double days = collection.days.value_or(is_remote ? kDaysOfGrace : 0);
  std::atomic<size_t> count = 0;
  std::atomic<uint64_t> bytes = 0;
  std::atomic<size_t> recent = 0;
  const auto collect = [&](Remote& place) {
    const std::vector<Stored> objects = place.list();
    base::in_parallel(objects.size(), options.jobs, [&](size_t i) {
      const Stored& stored = objects[i];
      if (named.contains(stored.object.md5)) return;
      if (days > 0 && std::difftime(now, stored.modified) < days * kSecondsInADay) {
        ++recent;
        return;
      }
      if (collection.deletes && !reporter.attempt({}, [&] { place.erase(stored.object); })) return;
      reporter.note({}, fmt::format("{} ({})", stored.object.key(), base::counted(stored.size, "byte")));
      ++count;
      bytes += stored.size;
    });
  };
  if (is_remote) {
    project.with_remote(
        options.remote.empty() ? project.config().default_remote() : base::lower_case(options.remote),
        collect);
  } else {
    collect(project.cache());
  }
  return reporter.finish(fmt::format("{}, {:.1f} MiB, {}{}", base::counted(count, "object"),
                                     static_cast<double>(bytes) / (1 << 20),
                                     collection.deletes ? "deleted" : "would go with --delete",
                                     recent == 0 ? "" : fmt::format("; {} spared as recent", recent.load())));
}

}  // namespace twinproof::dvc

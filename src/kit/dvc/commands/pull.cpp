#include <fmt/format.h>

#include <atomic>

#include "base/parallel.h"
#include "base/text.h"
#include "kit/dvc/commands/uncommitted.h"
#include "kit/dvc/format/ignore.h"
#include "twinproof/error.h"

namespace twinproof::dvc {
namespace fs = std::filesystem;
namespace {

class Puller {
 public:
  explicit Puller(const CommandOptions& options)
      : options_(options), project_(root_of(options)), reporter_(options.on_progress) {}

  Report run() {
    project_.lock(options_.on_waiting);
    const Selection selection = select(project_, options_, reporter_);
    remove_leftovers(selection);
    base::in_parallel(selection.items.size(), options_.jobs, [&](size_t i) {
      reporter_.attempt(selection.items[i].entry.path, [&] { plan(selection.items[i]); });
    });
    reporter_.advance({.total = files_.size()});
    const std::vector<std::vector<Entry>> groups = by_object(std::move(files_));
    base::in_parallel(groups.size(), options_.jobs, [&](size_t i) {
      for (const Entry& entry : groups[i]) {
        reporter_.attempt(entry.path, [&] { check_out(entry); });
        reporter_.advance({.done = 1});
      }
    });
    return reporter_.finish(fmt::format("{} fetched, {} written, {} up to date",
                                        base::counted(fetched_, "object"), base::counted(written_, "file"),
                                        current_.load()));
  }

 private:
  void plan(const Item& item) {
    if (item.entry.object.md5.empty()) return reporter_.finding(item.entry.path, kNeverCommitted);
    if (!item.output->is_cached) {
      if (compare_workspace(project_, item, reporter_) == Workspace::kAbsent)
        reporter_.finding(item.entry.path, "missing: its pointer says 'cache: false', so no remote has it");
      return;
    }
    const auto entries =
        item.output->is_folder() ? entries_in(project_, item.entry, {}) : std::vector{item.entry};
    if (!entries) return reporter_.finding(item.entry.path, lost(item.entry, Holding::kAbsent));
    if (item.output->is_folder()) remove_all_but(*entries, item.entry.path);
    const std::scoped_lock lock(mutex_);
    files_.insert(files_.end(), entries->begin(), entries->end());
  }

  void remove_all_but(const std::vector<Entry>& entries, const fs::path& folder) {
    base::make_folders(folder);
    std::set<fs::path> wanted;
    for (const Entry& entry : entries) wanted.insert(entry.path);
    for (const fs::path& file : files_below(project_.root(), folder, Walk::kData)) {
      if (wanted.contains(file) || !(base::StagedFile::is_leftover(file) || may_discard(file))) continue;
      std::error_code not_empty;
      for (fs::path gone = file; gone != folder && fs::remove(gone, not_empty);) gone = gone.parent_path();
      if (fs::exists(file)) throw Error("could not delete " + file.string(), not_empty.value());
      if (!base::StagedFile::is_leftover(file))
        reporter_.note(file, "deleted: its folder's pointer does not name it");
    }
  }

  bool may_discard(const fs::path& file) {
    if (options_.force || project_.is_saved(file)) return true;
    reporter_.finding(file,
                      "unsaved changes, so it was left alone; `twinproof bundle commit` keeps them, `pull "
                      "--force` discards them");
    return false;
  }

  /// A file that must become executable is written anew, since it may be a link to an object of the cache.
  static bool has_mode(const Entry& entry) {
    return !entry.is_executable ||
           (fs::status(entry.path).permissions() & fs::perms::owner_exec) != fs::perms::none;
  }

  void check_out(const Entry& entry) {
    const std::optional<base::FileVersion> before = base::FileVersion::of(entry.path);
    if (before && cached_md5(project_.hashes(), entry.path, entry.object.hashing) == entry.object.md5 &&
        project_.ensure_cached(entry.object, entry.path) && has_mode(entry)) {
      ++current_;
      return;
    }
    if (before && !may_discard(entry.path)) return;
    if (!copy_from_cache(entry, before) && fetch(entry) && !copy_from_cache(entry, before))
      throw Error(fmt::format("{} changed in the cache just after it was fetched", entry.object.md5));
  }

  /// Returns false if the cache lacks the object, or has it damaged.
  bool copy_from_cache(const Entry& entry, const std::optional<base::FileVersion>& before) {
    ObjectFolder& cache = project_.cache();
    if (!cache.has_name(entry.object)) return false;
    base::StagedFile staged(entry.path.parent_path(), entry.is_executable ? 0766 : 0666);
    if (stage(staged, entry.object.hashing, [&](const Sink& sink) { cache.download(entry.object, sink); }) !=
        entry.object.md5)
      return false;
    if (base::FileVersion::of(entry.path) != before)
      throw Error("it changed during the pull, so it was left alone");
    project_.hashes().note(entry.path, staged.land(entry.path), entry.object.hashing, entry.object.hash());
    ++written_;
    return true;
  }

  bool fetch(const Entry& entry) {
    bool is_there = false;
    const bool is_intact = project_.cache().put(entry.object, [&](const Sink& sink) {
      project_.with_remote(entry.remote, [&](Remote& remote) {
        is_there = remote.download(entry.object, [&](std::string_view bytes) {
          sink(bytes);
          reporter_.advance({.bytes = bytes.size()});
        });
      });
    });
    if (!is_intact)
      reporter_.finding(entry.path, lost(entry, is_there ? Holding::kDamaged : Holding::kAbsent));
    fetched_ += is_intact && is_there ? 1 : 0;  // An empty file needs no remote.
    return is_intact;
  }

  const CommandOptions& options_;
  Project project_;
  Reporter reporter_;
  std::mutex mutex_;
  std::vector<Entry> files_;
  std::atomic<size_t> fetched_ = 0;
  std::atomic<size_t> written_ = 0;
  std::atomic<size_t> current_ = 0;
};

}  // namespace

Report pull(const CommandOptions& options) { return Puller(options).run(); }

}  // namespace twinproof::dvc

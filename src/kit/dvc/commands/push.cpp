#include <fmt/format.h>

#include <algorithm>
#include <atomic>

#include "base/parallel.h"
#include "base/text.h"
#include "kit/dvc/commands/uncommitted.h"
#include "kit/dvc/format/ignore.h"

namespace twinproof::dvc {
namespace {

class Pusher {
 public:
  explicit Pusher(const CommandOptions& options)
      : options_(options), project_(root_of(options)), reporter_(options.on_progress) {}

  Report run() {
    const Selection selection = select(project_, options_, reporter_);
    base::in_parallel(selection.items.size(), options_.jobs, [&](size_t i) {
      reporter_.attempt(selection.items[i].entry.path, [&] { plan(selection.items[i]); });
    });
    if (!selection.unnamed.empty())
      reporter_.attempt({}, [&] {
        report_unnamed(selection, GitFiles(selection.folder, GitFiles::Kind::kTracked), reporter_);
      });
    warn_of_unpinned(selection);

    send_all(std::move(files_));
    // dvc takes a listing at a remote as proof that the folder's files are there.
    std::erase_if(listings_, [&](const Entry& folder) {
      return std::ranges::any_of(
          failed_, [&](const std::filesystem::path& file) { return base::is_within(file, folder.path); });
    });
    send_all(std::move(listings_));
    reporter_.attempt({}, [&] { project_.settle_remotes(); });
    return reporter_.finish(
        fmt::format("{} pushed, {} there already", base::counted(sent_, "object"), present_.load()));
  }

 private:
  void plan(const Item& item) {
    if (!item.output->is_pushed || !item.output->is_cached) {
      reporter_.note(item.entry.path, fmt::format("skipped: its pointer says '{}: false'",
                                                  item.output->is_cached ? "push" : "cache"));
      return;
    }
    compare_workspace(project_, item, reporter_);
    if (item.entry.object.md5.empty()) return;
    const auto entries =
        item.output->is_folder() ? entries_in(project_, item.entry, {}) : std::vector{item.entry};
    if (!entries) return reporter_.finding(item.entry.path, lost(item.entry, Holding::kAbsent));
    const std::scoped_lock lock(mutex_);
    files_.insert(files_.end(), entries->begin(), entries->end());
    if (item.output->is_folder())
      listings_.push_back({item.entry.path, item.entry.object, std::nullopt, item.entry.remote});
  }

  void warn_of_unpinned(const Selection& selection) {
    const std::string usual = project_.config().default_remote();
    const size_t count = std::ranges::count_if(selection.items, [&](const Item& item) {
      return item.output->remote.empty() && item.entry.remote != usual;
    });
    if (count > 0 && !usual.empty())
      reporter_.note({}, fmt::format("{} with no pin: a pull without -r looks in the remote '{}'",
                                     base::counted(count, "output"), usual));
  }

  void send_all(std::vector<Entry> entries) {
    reporter_.advance({.total = entries.size()});
    const std::vector<std::vector<Entry>> groups = by_object(std::move(entries));
    base::in_parallel(groups.size(), options_.jobs, [&](size_t i) {
      const std::vector<Entry>& copies = groups[i];
      std::set<std::string> served;
      for (const Entry& entry : copies) {
        if (served.contains(entry.remote)) continue;
        bool is_there = false;
        reporter_.attempt(entry.path, [&] { is_there = send(entry, copies); });
        if (is_there) {
          served.insert(entry.remote);
        } else {
          const std::scoped_lock lock(mutex_);
          failed_.push_back(entry.path);
        }
      }
      reporter_.advance({.done = copies.size()});
    });
  }

  /// The bytes come from the cache, or else from any file of the workspace that still is the object.
  bool send(const Entry& entry, const std::vector<Entry>& copies) {
    std::vector<std::filesystem::path> sources;
    if (project_.cache().has_name(entry.object)) sources.push_back(project_.cache().path_of(entry.object));
    for (const Entry& copy : copies) sources.push_back(copy.path);
    Holding holding = Holding::kAbsent;
    bool was_sent = false;
    project_.with_remote(entry.remote, [&](Remote& remote) {
      if (!options_.force) holding = remote.holding(entry.object, entry.size, sources.front());
      was_sent =
          holding != Holding::kIntact && std::ranges::any_of(sources, [&](const std::filesystem::path& file) {
            return std::filesystem::is_regular_file(file) &&
                   remote.upload(entry.object, file,
                                 [&](size_t bytes) { reporter_.advance({.bytes = bytes}); });
          });
      if (options_.force && !was_sent) holding = remote.holding(entry.object, entry.size, sources.front());
    });
    if (!was_sent && holding != Holding::kIntact) {
      reporter_.finding(entry.path, lost(entry, holding));
      return false;
    }
    if (was_sent && holding == Holding::kDamaged)
      reporter_.note(entry.path, fmt::format("repaired: the remote '{}' had other bytes under {}",
                                             entry.remote, entry.object.md5));
    ++(was_sent ? sent_ : present_);
    return true;
  }

  const CommandOptions& options_;
  Project project_;
  Reporter reporter_;
  std::mutex mutex_;
  std::vector<Entry> files_;
  std::vector<Entry> listings_;
  std::vector<std::filesystem::path> failed_;
  std::atomic<size_t> sent_ = 0;
  std::atomic<size_t> present_ = 0;
};

}  // namespace

Report push(const CommandOptions& options) { return Pusher(options).run(); }

}  // namespace twinproof::dvc

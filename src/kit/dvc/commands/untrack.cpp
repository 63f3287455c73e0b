#include <algorithm>

#include "kit/dvc/commands/commit.h"
#include "kit/dvc/commands/git.h"
#include "kit/dvc/commands/selection.h"
#include "kit/dvc/commands/tracking.h"
#include "kit/dvc/format/ignore.h"
#include "twinproof/error.h"

namespace twinproof::dvc {
namespace fs = std::filesystem;
namespace {

class Untracker {
 public:
  Untracker(const CommandOptions& options, Reporter& reporter)
      : options_(options), reporter_(reporter), project_(root_of(options)) {
    project_.lock(options.on_waiting);
    tracked_ = GitFiles(project_.root(), GitFiles::Kind::kTracked);
  }

  size_t remove(const std::vector<Removal>& removals) {
    const GitFiles modified(project_.root(), GitFiles::Kind::kModified);
    std::vector<std::vector<fs::path>> doomed;
    for (const Removal& removal : removals) {
      reporter_.attempt({}, [&] {
        if (auto files = plan(removal, modified)) doomed.push_back(std::move(*files));
      });
    }
    apply_edits();
    size_t count = 0;
    for (const std::vector<fs::path>& files : doomed) {
      if (has_failed_for(files)) continue;
      reporter_.attempt({}, [&] {
        for (const fs::path& file : files) erase(file);
        ++count;
      });
    }
    return count;
  }

  /// A pointer goes last, so that a run that was cut short can be repeated.
  size_t hand_to_git(const std::vector<fs::path>& pointers) {
    std::map<fs::path, std::set<fs::path>> handed;
    for (const fs::path& pointer : pointers) {
      reporter_.attempt({}, [&] {
        const std::set<fs::path> data = data_of(pointer);
        const auto absent =
            std::ranges::find_if(data, [](const fs::path& file) { return !fs::exists(file); });
        if (absent != data.end())
          return reporter_.finding(*absent, "not pulled, so git cannot have it; run `twinproof bundle pull`");
        for (const fs::path& file : data) {
          if (fs::is_symlink(file))
            throw Error(file.string() + " is a link, of which git would keep only the name");
        }
        for (const fs::path& file : data) edits_.remove(file, ignore_line(file));
        handed[project_.confined(pointer)] = data;
      });
    }
    apply_edits();
    const GitFiles not_ignored(project_.root(), GitFiles::Kind::kNotIgnored);
    for (const auto& [pointer, data] : handed) {
      for (const fs::path& file : data) {
        if (!not_ignored.has(file) && !edits_.has_failed_for(file)) edits_.add(file, "!" + ignore_line(file));
      }
    }
    apply_edits();
    size_t count = 0;
    for (const auto& handing : handed) {
      if (has_failed_for(handing.second)) continue;
      reporter_.attempt({}, [&] {
        for (const fs::path& file : handing.second) reporter_.changed(file);
        erase(handing.first);
        ++count;
      });
    }
    return count;
  }

 private:
  std::set<fs::path> data_of(const fs::path& file) const {
    std::set<fs::path> data;
    if (!fs::exists(file)) return data;
    const Pointer pointer = Pointer::read(project_.confined(file));
    for (const Output& output : pointer.outputs()) data.insert(project_.confined(pointer.location(output)));
    return data;
  }

  /// Returns the files to delete, in order, or nothing if one of them would be lost.
  std::optional<std::vector<fs::path>> plan(const Removal& removal, const GitFiles& modified) {
    std::set<fs::path> data;
    for (const fs::path& pointer : removal.pointers) data.merge(data_of(pointer));
    for (const fs::path& file : removal.data) data.insert(project_.confined(file));
    std::vector<fs::path> files;
    for (const fs::path& path : data) {
      if (!fs::is_directory(fs::symlink_status(path))) {
        files.push_back(path);
      } else {
        std::ranges::copy(files_below(project_.root(), path, Walk::kData), std::back_inserter(files));
      }
    }
    for (const fs::path& file : removal.pointers) files.push_back(project_.confined(file));
    for (const fs::path& file : removal.companions) files.push_back(project_.confined(file));

    bool is_safe = true;
    for (const fs::path& file : files) {
      if (options_.force || !fs::exists(file) || (tracked_.has(file) && !modified.has(file)) ||
          project_.is_saved(file))
        continue;
      reporter_.finding(file,
                        "neither the cache nor a git commit has it, so its bundle stays; --force deletes it");
      is_safe = false;
    }
    if (!is_safe) return std::nullopt;
    for (const fs::path& path : data) {
      edits_.remove(path, ignore_line(path));
      edits_.remove(path, "!" + ignore_line(path));
    }
    return files;
  }

  void apply_edits() {
    edits_.apply(reporter_, [&](const fs::path& file) {
      if (fs::exists(file) || tracked_.has(file)) reporter_.changed(file);
    });
  }

  template <class Files>
  bool has_failed_for(const Files& files) const {
    return std::ranges::any_of(files, [&](const fs::path& file) { return edits_.has_failed_for(file); });
  }

  /// The folders that become empty go too, as they do with git.
  void erase(const fs::path& file) {
    fs::remove(file);
    if (tracked_.has(file)) reporter_.changed(file);
    std::error_code not_empty;
    for (fs::path folder = file.parent_path();
         !base::is_within(here_, folder) && fs::remove(folder, not_empty);)
      folder = folder.parent_path();
  }

  const CommandOptions& options_;
  Reporter& reporter_;
  Project project_;
  GitFiles tracked_;
  IgnoreEdits edits_;
  fs::path here_ = fs::current_path();
};

}  // namespace

size_t remove(const CommandOptions& options, const std::vector<Removal>& removals, Reporter& reporter) {
  return Untracker(options, reporter).remove(removals);
}

size_t hand_to_git(const CommandOptions& options, const std::vector<fs::path>& pointers, Reporter& reporter) {
  return Untracker(options, reporter).hand_to_git(pointers);
}

}  // namespace twinproof::dvc

#include <fmt/format.h>

#include <algorithm>

#include "base/ascii.h"
#include "base/parallel.h"
#include "kit/dvc/commands/commit.h"
#include "kit/dvc/commands/selection.h"
#include "kit/dvc/commands/tracking.h"
#include "kit/dvc/format/ignore.h"
#include "twinproof/error.h"

namespace twinproof::dvc {
namespace fs = std::filesystem;
namespace {

class Tracker {
 public:
  Tracker(const CommandOptions& options, bool may_replace, Reporter& reporter)
      : options_(options), may_replace_(may_replace), reporter_(reporter), project_(root_of(options)) {
    if (!options.remote.empty()) project_.config().remote(options.remote);
    project_.lock(options.on_waiting);
  }

  size_t run(const std::vector<DataSet>& sets) {
    reporter_.advance({.total = sets.size()});
    std::vector<std::optional<Saved>> saved(sets.size());
    base::in_parallel(sets.size(), options_.jobs, [&](size_t i) {
      reporter_.attempt({}, [&] { saved[i] = save(sets[i]); });
      reporter_.advance({.done = 1});
    });
    const GitFiles tracked(project_.root(), GitFiles::Kind::kTracked);
    const GitFiles not_ignored(project_.root(), GitFiles::Kind::kNotIgnored);
    std::vector<Rewrite> rewrites;
    for (const std::optional<Saved>& one : saved) {
      if (one) rewrites.push_back({&one->pointer, one->outputs});
    }
    const size_t changed = write_outputs(rewrites, not_ignored, reporter_);
    IgnoreEdits edits;
    auto rewrite = rewrites.begin();
    for (size_t i = 0; i < sets.size(); ++i) {
      if (!saved[i] || !(rewrite++)->is_done) continue;
      reporter_.attempt({}, [&] {
        tell_what_to_commit(sets[i], *saved[i], tracked, not_ignored);
        delete_dropped(sets[i], tracked, edits);
      });
    }
    edits.apply(reporter_, [&](const fs::path& file) { reporter_.changed(file); });
    return changed;
  }

 private:
  struct Saved {
    Pointer pointer;
    std::vector<Output> outputs;
  };

  /// Nothing is written until all of the set has been checked.
  std::optional<Saved> save(const DataSet& set) {
    const fs::path file = project_.confined(set.pointer);
    Saved saved{fs::exists(file) ? Pointer::read(file) : Pointer(file)};
    std::vector<fs::path> files;
    bool may_go_on = true;
    for (const auto& [data, source] : set.data) {
      files.push_back(project_.confined(data));
      may_go_on = may_place(saved.pointer.output_at(files.back()), files.back(), source) && may_go_on;
    }
    if (!may_go_on) return std::nullopt;

    for (const auto& [companion, text] : set.companions) {
      if (text) base::replace_text(project_.confined(companion), *text);
    }
    for (const auto& [data, source] : set.data) {
      if (source.empty()) continue;
      base::StagedFile staged(data.parent_path(), 0666);
      stream_file(source, [&](std::string_view bytes) { staged.write(bytes); });
      staged.land(data);
    }
    for (const Output& output : outputs_for(saved.pointer, files, base::lower_case(options_.remote)))
      saved.outputs.push_back(save_output(project_, output, saved.pointer.location(output)));
    for (const fs::path& dropped : set.dropped) files.push_back(project_.confined(dropped));
    for (const Output& output : saved.pointer.outputs()) {
      if (std::ranges::count(files, saved.pointer.location(output)) == 0) saved.outputs.push_back(output);
    }
    return saved;
  }

  bool may_place(const Output& output, const fs::path& data, const fs::path& source) {
    if (!may_replace_ && !output.md5.empty() &&
        project_.hash_of(source.empty() ? data : source, output.hashing) != output.md5) {
      reporter_.finding(data, "its pointer names other data; `twinproof bundle update` replaces that");
      return false;
    }
    if (source.empty() || options_.force || !fs::exists(data) || project_.is_saved(data) ||
        md5_of_file(data) == md5_of_file(source))
      return true;
    reporter_.finding(data, "unsaved changes, so it was left alone; --force discards them");
    return false;
  }

  void tell_what_to_commit(const DataSet& set, const Saved& saved, const GitFiles& tracked,
                           const GitFiles& not_ignored) {
    for (const auto& [data, source] : set.data) {
      if (tracked.has(real_path(data))) reporter_.untrack(real_path(data));
    }
    std::vector<fs::path> for_git = {saved.pointer.file()};
    for (const auto& [companion, text] : set.companions) for_git.push_back(real_path(companion));
    for (const fs::path& file : for_git) {
      if (not_ignored.has(file)) reporter_.changed(file);
    }
  }

  void delete_dropped(const DataSet& set, const GitFiles& tracked, IgnoreEdits& edits) {
    for (const fs::path& dropped : set.dropped) {
      const fs::path file = project_.confined(dropped);
      if (fs::exists(file) && (tracked.has(file) || !project_.is_saved(file))) {
        reporter_.finding(
            file, "dropped from its pointer, but not deleted, since the cache lacks it or git has it");
        continue;
      }
      fs::remove(file);
      reporter_.note(file, "dropped from its pointer");
      edits.remove(file, ignore_line(file));
    }
  }

  const CommandOptions& options_;
  bool may_replace_;
  Reporter& reporter_;
  Project project_;
};

}  // namespace

size_t track(const CommandOptions& options, const std::vector<DataSet>& sets, bool may_replace,
             Reporter& reporter) {
  return Tracker(options, may_replace, reporter).run(sets);
}

}  // namespace twinproof::dvc

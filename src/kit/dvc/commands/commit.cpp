#include "kit/dvc/commands/commit.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/ascii.h"
#include "base/parallel.h"
#include "base/text.h"
#include "kit/dvc/commands/uncommitted.h"
#include "kit/dvc/format/ignore.h"
#include "twinproof/error.h"

namespace twinproof::dvc {
namespace fs = std::filesystem;
namespace {

/// After a commit the file may be deleted, so the right size is not proof enough of the cache's copy.
void require_cached(Project& project, const Object& object, const fs::path& file) {
  ObjectFolder& cache = project.cache();
  if (!cache.has_intact(object) && !cache.upload(object, file, [](size_t) {}))
    throw Error(file.string() + " changed while it was being read");
}

void save_folder(Project& project, Output& output, const fs::path& folder) {
  const Listing listing = project.listing_of(folder, output.hashing);
  const std::string text = listing_text(listing);
  output.md5 = md5_of(text) + ".dir";
  output.file_count = listing.size();
  output.size = 0;
  output.is_executable = false;
  for (const auto& [name, md5] : listing) {
    if (output.is_cached) require_cached(project, {md5, output.hashing}, folder / name);
    *output.size += fs::file_size(folder / name);
  }
  if (output.is_cached)
    project.cache().put({output.md5, output.hashing}, [&](const Sink& sink) { sink(text); });
}

void save_file(Project& project, Output& output, const fs::path& file, bool is_unchanged) {
  if (!is_unchanged) {
    output.md5 = project.hashes().read_with(file, Hashing::kMd5, [&] {
      return output.is_cached ? project.cache().add(file).md5 : md5_of_file(file);
    });
  } else if (output.is_cached) {
    require_cached(project, {output.md5, output.hashing}, file);
  }
  output.size = fs::file_size(file);
  output.file_count.reset();
  output.is_executable = (fs::status(file).permissions() & fs::perms::owner_exec) != fs::perms::none;
}

}  // namespace

void IgnoreEdits::add(const fs::path& data, std::string line) {
  by_folder_[data.parent_path()].added.push_back(std::move(line));
}

void IgnoreEdits::remove(const fs::path& data, std::string line) {
  by_folder_[data.parent_path()].removed.push_back(std::move(line));
}

void IgnoreEdits::apply(Reporter& reporter, const std::function<void(const fs::path&)>& changed) {
  for (const auto& edit : std::exchange(by_folder_, {})) {
    const bool is_written = reporter.attempt({}, [&] {
      if (edit_gitignore(edit.first, edit.second.added, edit.second.removed))
        changed(edit.first / ".gitignore");
    });
    if (!is_written) failed_.insert(edit.first);
  }
}

Output save_output(Project& project, const Output& output, const fs::path& data) {
  const bool is_unchanged = !output.md5.empty() && project.hash_of(data, output.hashing) == output.md5;
  Output saved = output;
  if (!is_unchanged) saved.hashing = Hashing::kMd5;
  if (fs::is_directory(data)) {
    save_folder(project, saved, data);
  } else {
    save_file(project, saved, data, is_unchanged);
  }
  return saved;
}

size_t write_outputs(std::vector<Rewrite>& rewrites, const GitFiles& not_ignored, Reporter& reporter) {
  IgnoreEdits edits;
  std::vector<std::optional<Pointer>> edited(rewrites.size());
  for (size_t i = 0; i < rewrites.size(); ++i) {
    const Rewrite& rewrite = rewrites[i];
    if (!reporter.attempt({}, [&] { edited[i] = rewrite.pointer->with(rewrite.outputs); })) continue;
    for (const Output& output : rewrite.outputs) {
      const fs::path data = rewrite.pointer->location(output);
      if (!output.is_cached || !not_ignored.has(data)) continue;
      edits.add(data, ignore_line(data));
      edits.remove(data, "!" + ignore_line(data));  // `hand_to_git` wrote that line.
    }
  }
  edits.apply(reporter, [&](const fs::path& file) { reporter.changed(file); });

  size_t changed = 0;
  for (size_t i = 0; i < rewrites.size(); ++i) {
    const Pointer& pointer = *rewrites[i].pointer;
    const auto is_exposed = [&](const Output& output) {
      return edits.has_failed_for(pointer.location(output));
    };
    if (!edited[i] || std::ranges::any_of(rewrites[i].outputs, is_exposed)) continue;
    rewrites[i].is_done = reporter.attempt({}, [&] {
      if (edited[i]->text() == pointer.text()) return;
      edited[i]->save();
      reporter.changed(pointer.file());
      ++changed;
    });
  }
  return changed;
}

Report commit(const CommandOptions& options) {
  Project project(root_of(options));
  project.lock(options.on_waiting);
  Reporter reporter(options.on_progress);
  const Selection selection = select(project, options, reporter);
  remove_leftovers(selection);
  const std::vector<Item>& items = selection.items;
  const GitFiles tracked(selection.folder, GitFiles::Kind::kTracked);
  const GitFiles not_ignored(selection.folder, GitFiles::Kind::kNotIgnored);
  report_unnamed(selection, tracked, reporter);

  reporter.advance({.total = items.size()});
  std::vector<std::optional<Output>> saved(items.size());
  base::in_parallel(items.size(), options.jobs, [&](size_t i) {
    const auto& [pointer, output, entry] = items[i];
    if (output->is_cached && tracked.has(entry.path)) {
      reporter.finding(entry.path, kTrackedByGit);
    } else if (std::error_code unknown; !fs::exists(entry.path, unknown) && !unknown) {
      reporter.finding(entry.path, "absent: `twinproof bundle pull` fetches it, `update` drops it");
    } else if (reporter.attempt(entry.path, [&, &item = items[i]] {
                 saved[i] = save_output(project, *item.output, item.entry.path);
               })) {
      if (saved[i]->remote.empty() && saved[i]->md5 != output->md5)
        saved[i]->remote = base::lower_case(options.remote);
    }
    reporter.advance({.done = 1, .bytes = saved[i] ? *saved[i]->size : 0});
  });

  // A pointer is rewritten whole or not at all: half of a new set of tensors is no golden data.
  std::vector<Rewrite> rewrites;
  for (size_t i = 0; i < items.size();) {
    const Pointer& pointer = *items[i].pointer;
    std::vector<Output> outputs = pointer.outputs();
    bool is_whole = true;
    for (; i < items.size() && items[i].pointer == &pointer; ++i) {
      is_whole = is_whole && saved[i];
      if (saved[i]) outputs[items[i].output - pointer.outputs().data()] = *saved[i];
    }
    if (is_whole) rewrites.push_back({&pointer, std::move(outputs)});
  }
  const size_t rewritten = write_outputs(rewrites, not_ignored, reporter);
  return reporter.finish(fmt::format("{} checked, {} rewritten", base::counted(items.size(), "output"),
                                     base::counted(rewritten, "pointer")));
}

}  // namespace twinproof::dvc

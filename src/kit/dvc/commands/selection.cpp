#include "kit/dvc/commands/selection.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/ascii.h"
#include "kit/dvc/format/ignore.h"
#include "twinproof/error.h"

namespace twinproof::dvc {
namespace fs = std::filesystem;
namespace {

bool is_pointer(const fs::path& file) { return file.native().ends_with(".dvc") && file.filename() != ".dvc"; }

class Selector {
 public:
  Selector(Project& project, const CommandOptions& options, Reporter& reporter)
      : project_(project), options_(options), reporter_(reporter), asked_(base::lower_case(options.remote)) {
    if (!asked_.empty()) project.config().remote(asked_);
  }

  void add(const fs::path& given) {
    const fs::path path = real_path(given);
    if (!base::is_within(path, project_.root()))
      throw Error(fmt::format("{} is not in the repository at {}", given.string(), project_.root().string()));
    if (is_pointer(path) && fs::is_regular_file(path)) {
      add_pointer(path);
      add_unnamed_beside(path);
    } else if (const auto [pointer, output] = owner_of(path); output != nullptr) {
      add_output(*pointer, *output);
    } else if (fs::is_directory(path)) {
      add_folder(path);
    } else {
      throw Error(
          fmt::format("{} is no pointer and no folder, and no readable pointer names it", given.string()));
    }
  }

  Selection finish() {
    drop_overlaps();
    std::erase_if(selection_.unnamed, [&](const fs::path& file) {
      return taken_.contains(file.native()) || !passes_filter(file) ||
             broken_in_.contains(file.parent_path()) || owner_of(file).second != nullptr;
    });
    selection_.folder =
        selection_.pointers.empty() ? project_.root() : selection_.pointers[0].file().parent_path();
    const auto widen = [&](const fs::path& path) {
      while (!base::is_within(path, selection_.folder)) selection_.folder = selection_.folder.parent_path();
    };
    for (const Item& item : selection_.items) widen(item.entry.path);
    for (const fs::path& file : selection_.unnamed) widen(file);
    return std::move(selection_);
  }

 private:
  bool passes_filter(const fs::path& file) const {
    return !options_.filter || options_.filter(file.lexically_relative(project_.root()));
  }

  /// Throws if it is broken.
  const Pointer& pointer_at(const fs::path& file) {
    const Pointer*& known = read_[file.native()];
    if (known == nullptr)
      known = &selection_.pointers.emplace_back(
          Pointer::read(fs::is_symlink(file) ? project_.confined(file) : file));
    return *known;
  }

  using Owner = std::pair<const Pointer*, const Output*>;

  /// A folder is listed once, however many of its files are asked about.
  struct Contents {
    /// These are the outputs of its readable pointers, by their locations.
    std::map<std::string, Owner> outputs;
    std::set<std::string> data;
  };

  const Contents& contents_of(const fs::path& folder) {
    const auto [place, is_new] = by_folder_.try_emplace(folder);
    std::error_code absent;
    for (const fs::path& file : is_new ? fs::directory_iterator(folder, absent) : fs::directory_iterator()) {
      if (options_.is_data(file, true)) place->second.data.insert(file.native());
      if (!is_pointer(file)) continue;
      try {
        const Pointer& pointer = pointer_at(file);
        for (const Output& output : pointer.outputs())
          place->second.outputs.try_emplace(pointer.location(output).native(), &pointer, &output);
      } catch (const Error&) {
        broken_in_.insert(folder);
      }
    }
    return place->second;
  }

  /// Returns the output that is or holds `path`, among the pointers beside and above it.
  Owner owner_of(const fs::path& path) {
    for (fs::path folder = path; folder != project_.root();) {
      folder = folder.parent_path();
      const auto& outputs = contents_of(folder).outputs;
      for (fs::path location = path; location != folder; location = location.parent_path()) {
        if (const auto found = outputs.find(location.native()); found != outputs.end()) return found->second;
      }
    }
    return {};
  }

  void add_folder(const fs::path& folder) {
    std::vector<fs::path> files = files_below(project_.root(), folder, Walk::kSearch);
    std::ranges::sort(files, {}, &fs::path::native);
    std::set<std::string> with_pointer;
    for (const fs::path& file : files) {
      if (!is_pointer(file)) continue;
      add_pointer(file);
      with_pointer.insert(file.parent_path());
    }
    for (fs::path& file : files) {
      if (taken_.contains(file.native())) continue;
      if (base::StagedFile::is_leftover(file)) {
        selection_.leftovers.push_back(std::move(file));
      } else if (options_.is_data(file, with_pointer.contains(file.parent_path()))) {
        selection_.unnamed.push_back(std::move(file));
      }
    }
  }

  void add_unnamed_beside(const fs::path& pointer) {
    const std::string start = options_.data_prefix(pointer);
    if (start.empty()) return;
    const std::set<std::string>& data = contents_of(pointer.parent_path()).data;
    for (auto file = data.lower_bound(start); file != data.end() && file->starts_with(start); ++file)
      selection_.unnamed.emplace_back(*file);
  }

  void add_pointer(const fs::path& file) {
    if (!passes_filter(file)) return;
    const bool is_readable = reporter_.attempt({}, [&] {
      const Pointer& pointer = pointer_at(file);
      for (const Output& output : pointer.outputs()) add_output(pointer, output);
    });
    if (!is_readable) broken_in_.insert(file.parent_path());
  }

  void add_output(const Pointer& pointer, const Output& output) {
    if (!seen_.insert(&output).second || !passes_filter(pointer.file())) return;
    reporter_.attempt(pointer.file(), [&] {
      const fs::path path = project_.confined(pointer.location(output));
      if (is_pointer(path) || base::is_within(pointer.file(), path))
        throw Error(fmt::format("its output '{}' is a pointer, or holds this one", output.path));
      taken_.insert(path.native());
      const std::string pin = base::lower_case(output.remote);
      if (!asked_.empty() && !pin.empty() && pin != asked_) {
        reporter_.note(path, fmt::format("skipped: it is pinned to the remote '{}'", pin));
        return;
      }
      const std::string remote = !pin.empty()      ? pin
                                 : !asked_.empty() ? asked_
                                                   : project_.config().default_remote();
      selection_.items.push_back(
          {&pointer,
           &output,
           {path, {output.md5, output.hashing}, output.size, remote, output.is_executable}});
    });
  }

  /// Neither of two pointers that claim one file can be trusted with it.
  void drop_overlaps() {
    std::multimap<std::string, const Item*> by_path;
    for (const Item& item : selection_.items) by_path.emplace(item.entry.path.native() + "/", &item);
    std::set<const Output*> dropped;
    for (auto outer = by_path.begin(); outer != by_path.end(); ++outer) {
      for (auto inner = std::next(outer); inner != by_path.end() && inner->first.starts_with(outer->first);
           ++inner) {
        reporter_.error(inner->second->entry.path,
                        fmt::format("both {} and {} name it", outer->second->pointer->file().string(),
                                    inner->second->pointer->file().string()));
        dropped.insert({outer->second->output, inner->second->output});
      }
    }
    std::erase_if(selection_.items, [&](const Item& item) { return dropped.contains(item.output); });
    std::ranges::stable_sort(selection_.items, {},
                             [](const Item& item) -> auto& { return item.pointer->file().native(); });
  }

  Project& project_;
  const CommandOptions& options_;
  Reporter& reporter_;
  std::string asked_;
  Selection selection_;
  std::map<std::string, const Pointer*> read_;
  std::map<fs::path, Contents> by_folder_;
  std::set<fs::path> broken_in_;
  std::set<const Output*> seen_;
  std::set<std::string> taken_;
};

}  // namespace

std::optional<std::string> listing_at(Remote& place, const Object& object) {
  std::string text;
  const bool is_there = place.download(object, [&](std::string_view bytes) { text += bytes; });
  return is_there && object.has_hash(md5_of(text)) ? std::optional(text) : std::nullopt;
}

fs::path root_of(const CommandOptions& options) {
  return root_of(options.paths.empty() ? fs::current_path() : options.paths[0]);
}

Selection select(Project& project, const CommandOptions& options, Reporter& reporter) {
  Selector selector(project, options, reporter);
  if (options.paths.empty()) selector.add(project.root());
  for (const fs::path& path : options.paths) selector.add(path);
  return selector.finish();
}

void remove_leftovers(const Selection& selection) {
  std::error_code harmless;
  for (const fs::path& file : selection.leftovers) fs::remove(file, harmless);
}

std::optional<std::vector<Entry>> entries_in(Project& project, const Entry& folder, ListingSearch search) {
  const Object& object = folder.object;
  std::optional<std::string> text = listing_at(project.cache(), object);
  if (!text) {
    if (project.hash_of(folder.path, object.hashing) == object.md5) {
      text = listing_text(project.listing_of(folder.path, object.hashing));
    } else if (search.asks_remote) {
      project.with_remote(folder.remote, [&](Remote& remote) { text = listing_at(remote, object); });
    }
    if (!text) return std::nullopt;
    if (search.keeps) project.cache().put(object, [&](const Sink& sink) { sink(*text); });
  }
  std::vector<Entry> entries;
  for (const auto& [name, md5] : parse_listing(*text))
    entries.push_back(
        {project.confined(folder.path / name), {md5, object.hashing}, std::nullopt, folder.remote});
  return entries;
}

std::vector<std::vector<Entry>> by_object(std::vector<Entry> entries) {
  std::vector<std::vector<Entry>> groups;
  std::unordered_map<std::string, size_t> places;
  for (Entry& entry : entries) {
    const auto [place, is_new] = places.try_emplace(entry.object.key(), groups.size());
    if (is_new) groups.emplace_back();
    groups[place->second].push_back(std::move(entry));
  }
  return groups;
}

std::string lost(const Entry& entry, Holding at_remote) {
  if (at_remote == Holding::kDamaged) {
    return fmt::format(
        "damaged: the remote '{}' has other bytes under {}; whoever has the data must push it, with --force "
        "if that sends nothing",
        entry.remote, entry.object.md5);
  }
  return fmt::format(
      "missing: {} is not intact in the cache or the remote '{}'; whoever has the data must push it",
      entry.object.md5, entry.remote);
}

}  // namespace twinproof::dvc

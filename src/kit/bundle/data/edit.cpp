#include "kit/bundle/data/edit.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/files.h"
#include "base/json.h"
#include "base/text.h"
#include "kit/bundle/data/metadata_edit.h"
#include "kit/bundle/tree/layout.h"
#include "kit/dvc/commands/tracking.h"
#include "kit/dvc/format/ignore.h"
#include "kit/dvc/format/pointer.h"
#include "twinproof/error.h"

namespace twinproof::bundle {
namespace fs = std::filesystem;
namespace {

using TensorFiles = std::map<graph::Uid, fs::path>;

/// Returns what the names of a test's tensors start with.
std::string name_start(const Test& test) { return test.is_in_sweep() ? "" : test.id + "."; }

/// Returns the graph of a single graph's pointer, the sweep above a pointer or a folder, or else `path`
/// itself.
fs::path owner_of_data(const fs::path& path) {
  if (fs::exists(path) && path.extension() != ".json") {
    for (fs::path folder = path.parent_path(); folder.has_relative_path(); folder = folder.parent_path()) {
      if (fs::exists(folder / kSweepFile) && fs::exists(folder / kTemplateFile)) return folder / kSweepFile;
    }
  }
  return path.native().ends_with(".tensors.dvc")
             ? fs::path(path).replace_extension().replace_extension(".json")
             : path;
}

std::vector<Case> cases_to_edit(const Selection& given, dvc::Reporter& reporter) {
  Selection widened = given;
  std::ranges::transform(given.paths, widened.paths.begin(), owner_of_data);
  const Tree tree = discover(widened);
  for (const std::string& fault : tree.faults) reporter.error({}, fault);
  const std::set<fs::path> paths(given.paths.begin(), given.paths.end());
  const auto is_given = [&](fs::path path) {
    while (!paths.contains(path) && !paths.contains(path / "") && path.has_relative_path())
      path = path.parent_path();
    return paths.contains(path) || paths.contains(path / "");
  };
  std::vector<Case> cases;
  for (const Test& test : tree.tests) {
    reporter.attempt({}, [&] {
      Case loaded = read_case(test);
      if (is_given(test.file) || is_given(loaded.pointer) ||
          paths.contains(test.file.parent_path() / kTemplateFile))
        cases.push_back(std::move(loaded));
    });
  }
  return cases;
}

/// Finds what the pointers of tests are to name, and writes nothing.
class SetMaker {
 public:
  SetMaker(const Edit& edit, bool is_update, bool force, dvc::Reporter& reporter)
      : edit_(edit), is_update_(is_update), force_(force), reporter_(reporter) {}

  /// Returns nothing for a test that has no data to track.
  std::optional<dvc::DataSet> set_of(const Case& given) {
    Case loaded = edit_.to.empty() ? given : place_of(given, edit_.to);
    dvc::DataSet set;
    add_companions(given, loaded, set);
    if (loaded.pointer.empty()) return std::nullopt;
    set.pointer = loaded.pointer;
    const bool has_pointer = fs::exists(set.pointer);
    if (is_update_ && !has_pointer) return std::nullopt;

    TensorFiles files = finder_.files_in(set.pointer.parent_path(), name_start(loaded.test));
    for (const auto& [uid, source] : sources_of(given)) files[uid] = source;
    if (files.empty()) {
      if (has_pointer) reporter_.note(set.pointer, "skipped: none of its data is here");
      return edit_.to.empty() ? std::nullopt : std::optional(set);
    }
    if (has_pointer) drop_outputs(loaded, files, set);
    check_tensors(loaded, files);
    for (const auto& [uid, file] : files)
      set.data[loaded.file_of(uid)] = file == loaded.file_of(uid) ? fs::path() : file;
    // A test with golden outputs fails unless it has metadata.
    if (!loaded.test.is_in_sweep() && !set.companions.contains(loaded.metadata_file()))
      set.companions[loaded.metadata_file()] = "{\n  \"format_version\": 1\n}\n";
    return set;
  }

 private:
  void add_companions(const Case& given, Case& loaded, dvc::DataSet& set) const {
    for (const fs::path& source : files_for_git(given.test)) {
      const fs::path file = loaded.test.file.parent_path() / source.filename();
      if (fs::exists(file)) set.companions[file] = std::nullopt;
      if (file == source || !fs::exists(source)) continue;
      const std::string text = base::read_file(source);
      if (fs::exists(file) && !force_ && base::read_file(file) != text)
        throw Error(file.string() + " exists with other contents; --force replaces it");
      set.companions[file] = text;
    }
    if (loaded.pointer.empty() && !edit_.from.empty() && !is_update_) {
      loaded.pointer = usual_pointer(loaded.test);
      set.companions[loaded.test.file] = sweep_naming_pointer(loaded);
    }
  }

  /// Returns the tensors that are to be copied, which may have either form of name.
  TensorFiles sources_of(const Case& given) {
    if (edit_.from.empty() && edit_.to.empty()) return {};
    const fs::path folder = edit_.from.empty() ? given.test.file.parent_path() : edit_.from;
    TensorFiles files = finder_.files_in(folder, given.test.id + ".");
    if (files.empty()) files = finder_.files_in(folder, "");
    if (files.empty() && !edit_.from.empty())
      throw Error(
          fmt::format("{} has no tensor<uid>.bin and no {}.tensor<uid>.bin", folder.string(), given.test.id));
    return files;
  }

  /// A tensor goes when the graph has lost it. One that is only absent may just not have been pulled.
  void drop_outputs(const Case& loaded, TensorFiles& files, dvc::DataSet& set) const {
    const dvc::Pointer pointer = dvc::Pointer::read(loaded.pointer);
    for (const dvc::Output& output : pointer.outputs()) {
      const fs::path file = pointer.location(output);
      const std::optional<graph::Uid> uid = uid_in(file, name_start(loaded.test));
      if (!uid || file != loaded.file_of(*uid)) continue;
      const bool is_in_graph = loaded.graph.tensors.contains(*uid);
      if (is_in_graph && files.contains(*uid)) continue;
      if (!is_update_ || (is_in_graph && !force_)) {
        throw Error(fmt::format(
            is_in_graph
                ? fmt::runtime("{} is absent; `twinproof bundle pull` fetches it, `update --force` drops it")
                : fmt::runtime("the graph has no tensor for {}; `twinproof bundle update` drops it"),
            file.filename().string()));
      }
      set.dropped.push_back(file);
      files.erase(*uid);
    }
  }

  void check_tensors(const Case& loaded, const TensorFiles& files) const {
    for (const auto& [uid, file] : files) {
      if (!loaded.graph.tensors.contains(uid)) throw Error("the graph has no tensor for " + file.string());
      const graph::Tensor& tensor = loaded.graph.tensors.at(uid);
      const size_t length = fs::file_size(file);
      if (!tensor.fits(length))
        throw Error(fmt::format("{} has {} bytes, but its tensor takes {}", file.string(), length,
                                *tensor.file_bytes()));
    }
    const auto has_file = [&](const graph::Tensor* tensor) { return files.contains(tensor->uid); };
    const bool has_outputs = std::ranges::any_of(loaded.graph.outputs(), has_file);
    for (const graph::Tensor* tensor : has_outputs ? loaded.stored() : loaded.free_inputs()) {
      if (!has_file(tensor))
        throw Error(
            fmt::format("there is no file for uid {}; data is all the inputs, with all the outputs or none",
                        tensor->uid));
    }
  }

  const Edit& edit_;
  bool is_update_;
  bool force_;
  dvc::Reporter& reporter_;
  TensorFinder finder_;
};

/// Returns the data folder of each case of a sweep that is not among `chosen`, and an empty path for one
/// without.
std::set<fs::path> folders_of_other_cases(const std::vector<Case>& chosen) {
  const Test& sweep = chosen.front().test;
  const base::Json root = read_object(sweep.file);
  std::set<fs::path> folders;
  std::set<size_t> indices;
  for (const Case& loaded : chosen) indices.insert(loaded.test.index);
  Test other = sweep;
  for (size_t i = 0; i < root.at("cases").size(); ++i) {
    if (indices.contains(i)) continue;
    other.entry = std::make_shared<base::Json>(root.at("cases").at(i));
    folders.insert(pointer_of(other).parent_path());
  }
  return folders;
}

/// Having found nothing to work on is an error, unless there is more to say.
dvc::Report finish_edit(dvc::Reporter& reporter, std::string summary, bool found_any, const char* otherwise) {
  dvc::Report report = reporter.finish(std::move(summary));
  if (!found_any && report.is_clean()) throw Error(otherwise);
  return report;
}

dvc::Report track_tensors(const Edit& edit, dvc::CommandOptions options, bool is_update) {
  options.paths = {edit.to.empty() ? edit.selection.paths.front() : edit.to};
  dvc::Reporter reporter(options.on_progress);
  const std::vector<Case> cases = cases_to_edit(edit.selection, reporter);
  if (!edit.from.empty() && cases.size() > 1)
    throw Error(fmt::format("--from has the data of one test, but {} are selected; choose with --filter",
                            cases.size()));
  SetMaker maker(edit, is_update, options.force, reporter);
  std::vector<dvc::DataSet> sets;
  std::map<fs::path, const Test*> owners;
  for (const Case& loaded : cases) {
    try {
      std::optional<dvc::DataSet> set = maker.set_of(loaded);
      if (!set) continue;
      if (const auto [owner, is_new] = owners.try_emplace(set->pointer, &loaded.test); is_new) {
        sets.push_back(std::move(*set));
      } else if (owner->second->file != loaded.test.file) {  // A sweep's cases may share their data.
        throw Error(fmt::format("{} is also the place of {}", set->pointer.string(), owner->second->place()));
      }
    } catch (const std::runtime_error& error) {
      reporter.error({}, with_place(loaded.test, error));
    }
  }
  const size_t written = dvc::track(options, sets, is_update, reporter);
  return finish_edit(reporter,
                     fmt::format("{} checked, {} written", base::counted(sets.size(), "bundle"),
                                 base::counted(written, "pointer")),
                     !sets.empty(),
                     is_update ? "no test there has both a pointer and its data; `twinproof bundle add` "
                                 "writes a pointer, `pull` fetches data"
                               : "no test there has tensor files; name their folder with --from, or run "
                                 "`twinproof bundle generate`");
}

}  // namespace

dvc::CommandOptions for_bundles(dvc::CommandOptions options, const std::string& tier) {
  options.is_data = is_tensor_data;
  options.data_prefix = tensor_prefix;
  if (!tier.empty()) options.filter = up_to_tier(tier);
  return options;
}

dvc::Report add(const Edit& edit, dvc::CommandOptions options) {
  return track_tensors(edit, std::move(options), false);
}

dvc::Report update(const Edit& edit, dvc::CommandOptions options) {
  return track_tensors(edit, std::move(options), true);
}

dvc::Report remove(const Edit& edit, dvc::CommandOptions options) {
  options.paths = {edit.selection.paths.front()};
  dvc::Reporter reporter(options.on_progress);
  std::map<fs::path, std::vector<Case>> by_file;
  for (Case& loaded : cases_to_edit(edit.selection, reporter))
    by_file[loaded.test.file].push_back(std::move(loaded));
  TensorFinder finder;
  std::vector<dvc::Removal> removals;
  for (const auto& [file, cases] : by_file) {
    const std::set<fs::path> others =
        cases[0].test.is_in_sweep() ? folders_of_other_cases(cases) : std::set<fs::path>{};
    dvc::Removal removal;
    for (const Case& loaded : cases) {
      if (loaded.pointer.empty()) continue;
      if (others.contains(loaded.pointer.parent_path())) {
        reporter.note(loaded.pointer, "stays: a case that is not selected shares its data");
        continue;
      }
      removal.pointers.push_back(loaded.pointer);
      for (const auto& [uid, data] : finder.files_in(loaded.pointer.parent_path(), name_start(loaded.test)))
        removal.data.push_back(data);
    }
    if (others.empty()) {
      removal.companions = files_for_git(cases[0].test);
    } else {
      reporter.note(file, "keeps all its cases; those without data are graph-only");
    }
    if (!removal.pointers.empty() || !removal.companions.empty()) removals.push_back(std::move(removal));
  }
  const size_t removed = dvc::remove(options, removals, reporter);
  return finish_edit(reporter, base::counted(removed, "bundle") + " removed", !by_file.empty(),
                     "there is no test there");
}

dvc::Report hand_to_git(const Edit& edit, dvc::CommandOptions options) {
  options.paths = {edit.selection.paths.front()};
  dvc::Reporter reporter(options.on_progress);
  std::set<fs::path> pointers;
  for (const Case& loaded : cases_to_edit(edit.selection, reporter)) {
    if (fs::exists(loaded.pointer)) pointers.insert(loaded.pointer);
  }
  const size_t handed = dvc::hand_to_git(options, {pointers.begin(), pointers.end()}, reporter);
  return finish_edit(reporter, base::counted(handed, "pointer") + " removed; the data is now git's",
                     !pointers.empty(), "no test there has a pointer");
}

}  // namespace twinproof::bundle

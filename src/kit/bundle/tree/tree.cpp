#include "kit/bundle/tree/tree.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "base/files.h"
#include "base/json.h"
#include "base/parallel.h"
#include "base/text.h"
#include "graph/fields.h"
#include "kit/bundle/tree/layout.h"
#include "kit/report/formats.h"
#include "kit/report/own_files.h"
#include "kit/report/result_folder.h"
#include "twinproof/error.h"

namespace twinproof::bundle {
namespace fs = std::filesystem;
namespace {

constexpr int kSweepVersion = 1;

/// A name that is no tier's ranks beyond the last tier.
size_t rank_of(std::string_view tier) { return std::ranges::find(kTiers, tier) - kTiers.begin(); }

/// An empty name selects everything. Throws for any other that is no tier's.
size_t highest_rank(const std::string& tier) {
  if (!tier.empty() && rank_of(tier) == kTiers.size())
    throw Error(
        fmt::format("unknown tier '{}'; {}", tier, base::suggest(tier, {kTiers.begin(), kTiers.end()})));
  return rank_of(tier);
}

bool is_root_name(const fs::path& name) { return as_name(name.native()) == "integration_test_bundles"; }

bool is_graph_name(std::string_view name) {
  if (!name.ends_with(".json") || name == kSweepFile || name == kTemplateFile) return false;
  name.remove_suffix(std::string_view(".json").size());
  const std::string_view last = name.substr(name.rfind('.') + 1);
  return last != "meta" && last != "support";
}

/// Returns the graph that a pointer, a sidecar or a tensor is named after, or "" for any other name.
std::string graph_named_by(const fs::path& name) {
  const std::string kind = name.stem().extension().string() + name.extension().string();
  const std::string id = name.stem().stem();
  const bool belongs =
      kind == ".tensors.dvc" || kind == ".meta.json" || kind == ".support.json" || uid_in(name, id + ".");
  return belongs && !id.starts_with('.') ? id + ".json" : "";
}

/// A test has the same name whether its root, its tier or its own folder was named.
fs::path root_of(const fs::path& folder) {
  fs::path above_tier;
  for (fs::path at = folder; at.has_relative_path(); at = at.parent_path()) {
    if (is_root_name(at.filename())) return at;
    if (above_tier.empty() && rank_of(at.filename().native()) < kTiers.size()) above_tier = at.parent_path();
  }
  const auto is_here = [&](std::string_view tier) { return fs::is_directory(folder / tier); };
  return above_tier.empty() || std::ranges::any_of(kTiers, is_here) ? folder : above_tier;
}

/// Returns the part of `path` below `root`, which is it or lies above it.
std::string_view below(const fs::path& root, std::string_view path) {
  path.remove_prefix(root.native().size());
  return path.substr(path.starts_with('/') ? 1 : 0);
}

/// Collects the graphs and the sweeps below a folder.
class Walk {
 public:
  /// Each file maps to its root.
  std::map<std::string, fs::path> files;
  std::vector<std::string> faults;
  /// Such a fault counts only if the tier of `file` is selected.
  struct Trace {
    Test source;
    std::string fault;
  };
  std::vector<Trace> traces;
  /// This has a file from each folder that holds a case's data. Some case must claim the folder.
  std::vector<Test> case_data;

  void start(const fs::path& path) {
    std::error_code error;
    const bool is_folder = fs::is_directory(fs::status(path, error));
    if (error) throw Error(fmt::format("{}: {}", path.string(), error.message()));
    const fs::path folder = is_folder ? path : path.parent_path();
    root_ = root_of(folder);
    const std::string name = path.filename();
    if (is_folder || name == kSweepFile || name == kTemplateFile) {
      if (started_.insert(folder).second) enter(folder);
      return;
    }
    if (!is_graph_name(name)) throw Error(path.string() + " is neither a folder, a graph nor a sweep");
    files.emplace(path, root_);
  }

 private:
  /// Within a sweep's folder nothing is a single graph, but there may be another sweep.
  void enter(const fs::path& folder, bool is_within_sweep = false) {
    std::set<std::string> names;
    std::vector<fs::directory_entry> folders;
    std::vector<fs::path> dangling;
    std::error_code error;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
      const std::string name = entry.path().filename();
      if (std::error_code unknown; !entry.is_directory(unknown)) {
        names.insert(name);
        if (unknown) dangling.push_back(entry.path());
      } else if (name != ".git" && name != ".dvc") {
        folders.push_back(entry);
      }
    }
    if (error) faults.push_back(fmt::format("{}: {}", folder.string(), error.message()));
    if ((names.contains(report::kMarkerFile) || names.contains(".lock") ||
         names.contains(report::kResultsFile)) &&
        report::ResultFolder::is_ours(folder))
      return;  // It is one of our result folders.
    if (names.contains(kSweepFile) && names.contains(kTemplateFile)) {
      files.emplace(folder / kSweepFile, root_);
      is_within_sweep = true;
    }
    if (names.contains(kSweepFile) != names.contains(kTemplateFile))
      faults.push_back(
          fmt::format("{}: a sweep needs both {} and {}", folder.string(), kTemplateFile, kSweepFile));
    if (!is_within_sweep) add_graphs(folder, names);
    note_case_data(folder, names);
    for (const fs::path& link : dangling) note_dangling(link);
    for (const fs::directory_entry& inner : folders) {
      if (!inner.is_symlink() || !leads_back(inner.path())) enter(inner.path(), is_within_sweep);
    }
  }

  void add_graphs(const fs::path& folder, const std::set<std::string>& names) {
    std::set<std::string> told;
    for (const std::string& name : names) {
      if (is_graph_name(name)) {
        files.emplace(folder / name, root_);
      } else if (const std::string graph = graph_named_by(name);
                 !graph.empty() && !names.contains(graph) && told.insert(graph).second) {
        traces.push_back(
            {{.root = root_, .file = folder / name},
             fmt::format("{}: its graph {} is missing; restore that, or delete what is left of the bundle",
                         (folder / name).string(), graph)});
      }
    }
  }

  /// Tensors without a pointer count only in their usual place: any folder may hold some for `add --from`.
  void note_case_data(const fs::path& folder, const std::set<std::string>& names) {
    const bool is_usual = folder.parent_path().filename() == "golden";
    const auto data = std::ranges::find_if(names, [&](const std::string& name) {
      return name == "tensors.dvc" || (is_usual && uid_in(name, ""));
    });
    if (data != names.end() && std::ranges::none_of(names, is_graph_name))
      case_data.push_back({.root = root_, .file = folder / *data});
  }

  /// A link to nothing may have been a folder of tests. A test reports its own files, and editors' locks are
  /// hidden links.
  void note_dangling(const fs::path& link) {
    const std::string name = link.filename();
    if (name.starts_with('.') || name.ends_with(".bin") || files.contains(link) ||
        !graph_named_by(name).empty())
      return;
    traces.push_back(
        {{.root = root_, .file = link / name}, link.string() + " is a link to nothing that can be read"});
  }

  static bool leads_back(const fs::path& link) {
    for (fs::path at = link.parent_path(); at.has_relative_path(); at = at.parent_path()) {
      if (std::error_code ignored; fs::equivalent(link, at, ignored)) return true;
    }
    return false;
  }

  fs::path root_;
  std::set<fs::path> started_;
};

std::string suite_of(const Test& test) {
  const fs::path folder = test.file.parent_path();
  return as_name(folder == test.root ? folder.filename().string() : below(test.root, folder.native()));
}

std::vector<Test> cases_of(Test sweep) {
  const std::string suite = suite_of(sweep);
  sweep.graph_template = std::make_shared<base::Json>(read_object(sweep.file.parent_path() / kTemplateFile));
  base::Json root = read_object(sweep.file);
  std::vector<Test> tests;
  try {
    const graph::Fields fields(root, "");
    if (fields.whole("version") != kSweepVersion)
      fields.fail("version", fmt::format("is not {}, the only one that this twinproof reads", kSweepVersion));
    std::set<std::string> ids;
    for (const graph::Fields& entry : fields.objects("cases")) {
      Test& test = tests.emplace_back(sweep);
      test.index = ids.size();
      test.id = entry.text("id");
      if (test.id.empty()) entry.fail("id", "is empty");
      if (!ids.insert(test.id).second) entry.fail("id", fmt::format("repeats '{}'", test.id));
      test.name = suite + "." + as_name(test.id);
    }
    if (tests.empty()) fields.fail("cases", "is empty");
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", sweep.file.string(), error.what()));
  }
  for (Test& test : tests) test.entry = std::make_shared<base::Json>(std::move(root["cases"][test.index]));
  return tests;
}

/// Returns the tests in a graph's or a sweep's file.
Tree tests_in(Test test) {
  if (test.file.filename() != kSweepFile) {
    test.id = test.file.stem();
    test.name = suite_of(test) + "." + as_name(test.id);
    return {{std::move(test)}};
  }
  try {
    return {cases_of(std::move(test))};
  } catch (const Error& error) {
    return {{}, {error.what()}};
  }
}

/// A case claims its usual folder even before `golden` names it, as after a `generate` that was cut short.
void check_case_data(const std::vector<Test>& case_data, Tree& tree) {
  if (case_data.empty()) return;
  std::unordered_set<std::string> claimed;
  for (const Test& test : tree.tests) {
    if (!test.is_in_sweep()) continue;
    claimed.insert(pointer_of(test).parent_path());
    claimed.insert(usual_pointer(test).parent_path());
  }
  for (const Test& data : case_data) {
    if (!claimed.contains(data.file.parent_path()))
      tree.faults.push_back(data.file.string() +
                            ": no case of a sweep has this data; restore the case, or delete the folder");
  }
}

void check_names(Tree& tree) {
  std::unordered_map<std::string_view, const Test*> named;
  for (const Test& test : tree.tests) {
    if (const auto [earlier, is_new] = named.try_emplace(test.name, &test); !is_new) {
      tree.faults.push_back(fmt::format("{}: its name, {}, is also that of {}", test.place(), test.name,
                                        earlier->second->place()));
    }
  }
}

bool matches_filter(std::string_view filter, std::string_view name) {
  const auto is_among = [&](std::string_view patterns) {
    return std::ranges::any_of(base::split(patterns, ':'),
                               [&](const std::string& pattern) { return base::matches_glob(pattern, name); });
  };
  const size_t dash = filter.find('-');
  const std::string_view wanted = filter.substr(0, dash);
  return (wanted.empty() || is_among(wanted)) &&
         (dash == std::string_view::npos || !is_among(filter.substr(dash + 1)));
}

}  // namespace

std::string Test::tier() const {
  const std::string_view path = below(root, file.native());
  return std::string(path.substr(0, path.find('/') == std::string_view::npos ? 0 : path.find('/')));
}

std::string Test::place() const {
  return is_in_sweep() ? fmt::format("{}, case {}", file.string(), id) : file.string();
}

std::string as_name(std::string_view text) {
  std::string name(text);
  std::ranges::replace_if(name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
  return name;
}

base::Json read_object(const fs::path& file) {
  const std::string text = base::read_file(file);
  try {
    base::Json root = base::parse_json(text);
    if (!root.is_object()) throw Error("it must hold a JSON object");
    return root;
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", file.string(), error.what()));
  }
}

std::function<bool(const fs::path&)> up_to_tier(const std::string& tier) {
  return [highest = highest_rank(tier)](const fs::path& file) {
    size_t rank = kTiers.size();
    bool is_below_root = false;
    for (const fs::path& folder : file.parent_path()) {
      if (is_below_root) return rank_of(folder.native()) <= highest;
      if (rank_of(folder.native()) < kTiers.size()) rank = rank_of(folder.native());
      is_below_root = is_root_name(folder);
    }
    return rank <= highest;
  };
}

Tree discover(const Selection& selection) {
  const size_t highest = highest_rank(selection.tier);
  Walk walk;
  for (const fs::path& path : selection.paths) walk.start(path);
  std::vector<Test> sources;
  for (const auto& [file, root] : walk.files) {
    if (Test source{.root = root, .file = file}; rank_of(source.tier()) <= highest)
      sources.push_back(std::move(source));
  }
  std::vector<Tree> parts(sources.size());
  base::in_parallel(sources.size(), [&](size_t i) { parts[i] = tests_in(std::move(sources[i])); });

  Tree tree{.faults = std::move(walk.faults)};
  for (Tree& part : parts) {
    std::ranges::move(part.tests, std::back_inserter(tree.tests));
    std::ranges::move(part.faults, std::back_inserter(tree.faults));
  }
  const auto is_left_out = [&](const Test& source) { return rank_of(source.tier()) > highest; };
  std::erase_if(walk.case_data, is_left_out);
  if (tree.faults.empty()) check_case_data(walk.case_data, tree);  // A broken sweep claims nothing.
  for (const Walk::Trace& trace : walk.traces) {
    if (!is_left_out(trace.source)) tree.faults.push_back(trace.fault);
  }
  check_names(tree);
  const size_t removed = std::erase_if(
      tree.tests, [&](const Test& test) { return !matches_filter(selection.filter, test.name); });
  if (!tree.tests.empty() || !tree.faults.empty()) return tree;
  if (removed > 0)
    throw Error(
        fmt::format("the filter '{}' selects none of {}", selection.filter, base::counted(removed, "test")));
  throw Error(fmt::format("there is no test in {}{}", selection.paths.front().string(),
                          selection.tier.empty() ? "" : " up to the tier " + selection.tier));
}

std::vector<Test> find_tests(const Selection& selection) {
  Tree tree = discover(selection);
  if (!tree.faults.empty()) throw Error(fmt::to_string(fmt::join(tree.faults, "\n")));
  return std::move(tree.tests);
}

}  // namespace twinproof::bundle

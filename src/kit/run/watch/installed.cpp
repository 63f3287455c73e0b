#include "kit/run/watch/installed.h"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/files.h"
#include "base/text.h"
#include "kit/run/watch/provenance.h"

namespace twinproof::run {
namespace fs = std::filesystem;
namespace {

constexpr size_t kMostInstalledFiles = 1'000'000;
constexpr size_t kLongestScript = 1 << 20;

/// Prints the folders that modules come from, with the sources of packages that are installed as editable.
constexpr const char* kListModuleFolders = R"(import glob, json, sys, urllib.parse
for folder in sys.path[1:]:
    print(folder)
    for name in glob.glob(glob.escape(folder) + '/*.dist-info/direct_url.json'):
        origin = json.load(open(name))
        if origin.get('dir_info', {}).get('editable'):
            print(urllib.parse.unquote(urllib.parse.urlparse(origin['url']).path)))";

/// Every program on the machine writes to these, or below them.
bool is_common_ground(const fs::path& path) {
  const auto is_in = [&](const char* folder) { return base::is_within(path, folder); };
  return is_in("/dev") || is_in("/proc") || is_in("/sys") || path == "/" || path == "/tmp" ||
         path == "/var/tmp";
}

/// Gathers the places from which commands may load something.
class Reach {
 public:
  /// Whether to look at all that is below a path, or only at what is directly in it.
  std::map<fs::path, bool> places;

  void add(const base::Command& command) {
    if (seen_.insert(command.folder.string()).second) add_place(command.folder, true);
    base::Environment variables = command.environment;
    for (char** item = environ; *item != nullptr; ++item) {
      const std::string_view text = *item;
      const std::string name(text.substr(0, text.find('=')));
      if (name.ends_with("PATH") || name == "LD_PRELOAD")
        variables.emplace(name, text.substr(name.size() + 1));
    }
    std::string setting = command.folder;
    for (const auto& [name, value] : variables) setting += name + value;
    if (seen_.insert(setting).second) {
      for (const auto& [name, value] : variables) add_variable(name, value, command.folder);
      for (const char* python : {"python3", "python"})
        add_python({{python}, command.environment, command.folder});
    }
    if (const auto program = command.program(); program && seen_.insert(setting + program->string()).second) {
      add_file(*program);
      const bool is_python = program->filename().string().starts_with("python");
      add_python(
          {{is_python ? *program : program->parent_path() / "python3"}, command.environment, command.folder});
    }
    for (const fs::path& path : paths_named_by(command)) add_file(path);
    for (const std::string& argument : command.arguments) add_paths_in(argument, command.folder);
  }

 private:
  void add_place(const fs::path& path, bool is_deep) {
    std::error_code absent;
    const fs::path real = fs::canonical(path, absent);
    if (absent || is_common_ground(real)) return;
    places[real] |= is_deep;
    // The link itself may have been turned to an older folder.
    for (fs::path part = path.lexically_normal(); part.has_relative_path(); part = part.parent_path()) {
      if (fs::is_symlink(part, absent)) places.emplace(part, false);
    }
  }

  void add_variable(const std::string& name, const std::string& value, const fs::path& folder) {
    for (const std::string& item : base::split(value, ':')) {
      if (name == "PATH" || name == "LD_LIBRARY_PATH") {
        add_place(folder / item, false);
      } else if (!item.empty()) {
        add_file(folder / item);
      }
    }
  }

  /// A script may load whatever is in its checkout, or else in its folder, and whatever it names.
  void add_file(const fs::path& path) {
    if (!seen_.insert(path.string()).second) return;
    const std::optional<base::FileState> state = base::state_of(path);
    if (!state) return;
    add_place(path, true);
    if (!state->is_code) return;
    std::error_code ignored;
    const fs::path real = fs::canonical(path, ignored);
    const fs::path folder = real.parent_path();
    if (folder.filename() == "bin" && checkout_around(folder) == folder) return add_place(folder, false);
    add_place(checkout_around(folder), true);
    if (fs::file_size(real, ignored) > kLongestScript || ::access(real.c_str(), R_OK) != 0) return;
    if (const std::string text = base::read_file(real); text.find('\0') == std::string::npos)
      add_paths_in(text, folder);
  }

  void add_paths_in(std::string text, const fs::path& folder) {
    if (!seen_.insert(folder.string() + '\n' + text).second) return;
    std::ranges::replace_if(
        text,
        [](char c) { return std::string_view("\t\r\n=:;,'\"()[]<>|&").find(c) != std::string_view::npos; },
        ' ');
    for (const std::string& word : base::split(text, ' ')) {
      if (word.starts_with('/') || word.starts_with("../")) add_file(folder / word);
    }
  }

  void add_python(base::Command python) {
    const std::optional<fs::path> program = python.program();
    if (!program || ::access(program->c_str(), X_OK) != 0) return;
    const std::string own_path =
        python.environment.contains("PYTHONPATH") ? python.environment.at("PYTHONPATH") : "";
    if (!seen_.insert("python " + program->string() + own_path).second) return;
    python.arguments.insert(python.arguments.end(), {"-c", kListModuleFolders});
    for (const std::string& folder : base::split(base::capture(python).out, '\n')) {
      if (!folder.empty()) add_place(python.folder / folder, true);
    }
  }

  std::set<std::string> seen_;
};

}  // namespace

std::optional<fs::path> find_installed(const std::vector<base::Command>& commands, const Workspace& workspace,
                                       const std::function<bool(const base::FileState&)>& is_changed) {
  Reach reach;
  for (const base::Command& command : commands) reach.add(command);
  std::optional<fs::path> found;
  // Returns whether to look further. The workspace itself knows more about its files than their times tell.
  const auto check = [&](const fs::path& path, const base::FileState& state) {
    if (found || (state.is_folder && (workspace.ignores(path, state) || workspace.covers(path))))
      return false;
    if (is_changed(state) && !workspace.ignores(path, state) && !workspace.at_start().contains(path) &&
        !(state.is_folder && workspace.holds(path)))
      found = path;
    return true;
  };
  base::TreeWalk deep(kMostInstalledFiles);
  for (const auto& [path, is_deep] : reach.places) {
    const std::optional<base::FileState> state = base::state_of(path);
    if (!state || workspace.is_in_results(path) || !check(path, *state) || state->is_link) continue;
    if (is_deep) {
      deep.visit_below(path, check);
    } else {
      base::TreeWalk().visit_below(path, [&](const fs::path& item, const base::FileState& its) {
        if (!its.is_folder) check(item, its);
        return false;
      });
    }
    if (deep.is_cut_short()) return path;
  }
  return found;
}

}  // namespace twinproof::run

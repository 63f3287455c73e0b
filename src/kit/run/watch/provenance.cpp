#include "kit/run/watch/provenance.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/file_tree.h"
#include "base/text.h"

namespace twinproof::run {
namespace fs = std::filesystem;
namespace {

using Hashes = std::map<std::string, std::string>;

constexpr std::string_view kBuild = "{build}";
constexpr std::string_view kScratch = "{scratch}";

bool is_under(const fs::path& path, const fs::path& folder) {
  return !folder.empty() && path.native().starts_with(folder.native() + "/");
}

std::string describe(const report::HostRecord& host) {
  return host.commit.substr(0, 12) + (host.dirty ? " with uncommitted changes" : "");
}

}  // namespace

std::vector<fs::path> paths_named_by(const base::Command& command) {
  std::vector<fs::path> paths;
  for (size_t i = 1; i < command.arguments.size(); ++i) {
    const std::string& argument = command.arguments[i];
    for (const std::string& name : std::set{argument, argument.substr(argument.find('=') + 1)}) {
      const fs::path path = command.folder / name;
      if (!name.empty() && !is_under(path, "/dev") && !is_under(path, "/proc")) paths.push_back(path);
    }
  }
  return paths;
}

std::vector<fs::path> Provenance::libraries_of(const base::Command& command, const fs::path& program) {
  base::Command ldd{{"ldd", program}, {}, command.folder};
  std::string key = program.native() + hashes_.of(program) + command.folder.native();
  for (const char* name : {"LD_LIBRARY_PATH", "LD_PRELOAD"}) {
    if (command.environment.contains(name)) key += ldd.environment[name] = command.environment.at(name);
  }
  const std::scoped_lock lock(mutex_);
  const auto [place, is_new] = libraries_.try_emplace(key);
  if (!is_new) return place->second;
  // A line is "name => /path (0x…)", or "/path (0x…)" for a library that is preloaded or linked by its path.
  for (const std::string& line : base::split(base::capture(ldd).out, '\n')) {
    const size_t arrow = line.find(" => ");
    const std::string_view found = std::string_view(line).substr(arrow == std::string::npos ? 0 : arrow + 4);
    const fs::path library = command.folder / base::trim(found.substr(0, found.rfind(" (0x")));
    if (std::error_code ignored; fs::is_regular_file(library, ignored)) place->second.push_back(library);
  }
  if (program == base::program_path()) {
    std::error_code none_built;
    for (const fs::directory_entry& module : fs::directory_iterator(base::module_folder(), none_built))
      place->second.push_back(module);
  }
  return place->second;
}

Input Provenance::input_at(const fs::path& path, const fs::path& build) {
  const base::FileState state = base::state_of(path).value_or(base::FileState{});
  Input input{path, (state.is_folder ? path / "" : path).lexically_normal(), hashes_.of(path), state.is_code};
  if (is_under(input.name, scratch_)) {
    input.name.replace(0, scratch_.native().size(), kScratch);
  } else if (is_under(input.name, build)) {
    input.name.replace(0, build.native().size(), kBuild);
  }
  return input;
}

std::vector<Input> Provenance::inputs_of(const base::Command& command, const fs::path& build,
                                         const fs::path& results) {
  std::vector<Input> inputs;
  if (const auto program = command.program()) {
    inputs.push_back(input_at(*program, build));
    for (const fs::path& library : libraries_of(command, *program))
      inputs.push_back(input_at(library, build));
    for (Input& input : inputs) input.is_code = input.is_executed = true;
  }
  for (const fs::path& path : paths_named_by(command)) {
    if (std::error_code ignored; !fs::is_regular_file(path, ignored) || is_under(path, results)) continue;
    const bool is_script = path.extension() == ".py" || path.extension() == ".sh";
    inputs.emplace_back(input_at(path, build)).is_executed =
        is_script && path == command.folder / command.arguments[1];
  }
  return inputs;
}

bool Provenance::unchanged(const Hashes& files, const fs::path& build) {
  return std::ranges::all_of(files, [&](const auto& file) {
    const auto& [name, hash] = file;
    return name.starts_with(kScratch) ||
           hashes_.of(name.starts_with(kBuild) ? build.native() + name.substr(kBuild.size()) : name) == hash;
  });
}

std::vector<std::string> changes_since(const report::RunResult& baseline, const report::RunResult& run) {
  std::vector<std::string> changes;
  const auto note = [&](const std::string& what, const std::string& before, const std::string& now) {
    if (before != now)
      changes.push_back(
          fmt::format("{}: {}, was {}", what, now.empty() ? "none" : now, before.empty() ? "none" : before));
  };
  note("commit", describe(baseline.host), describe(run.host));
  note("host", baseline.host.name, run.host.name);
  note("processor", baseline.host.processor, run.host.processor);
  for (const auto& [name, backend] : run.host.backends) {
    const auto earlier = baseline.host.backends.find(name);
    const std::optional<report::DeviceRecord> before =
        earlier == baseline.host.backends.end() ? std::nullopt : earlier->second.device;
    if (!before || !backend.device) continue;
    note(name + " device", before->name + " " + before->uuid,
         backend.device->name + " " + backend.device->uuid);
    note(name + " driver", before->driver, backend.device->driver);
  }

  std::map<std::string, const Hashes*> earlier;
  for (const report::EntryResult& entry : baseline.entries) earlier[entry.folder] = &entry.files;
  std::set<std::string> changed;
  for (const report::EntryResult& entry : run.entries) {
    if (!earlier.contains(entry.folder)) continue;
    const Hashes& before = *earlier.at(entry.folder);
    for (const auto& [name, hash] : entry.files) {
      if (before.contains(name) && before.at(name) != hash) changed.insert(name);
    }
  }
  for (const std::string& name : changed) changes.push_back("changed: " + name);
  return changes;
}

}  // namespace twinproof::run

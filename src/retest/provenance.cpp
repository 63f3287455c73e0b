#include "retest/provenance.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "host/text.h"

namespace twinproof::retest {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view kBuild = "{build}";
constexpr std::string_view kScratch = "{scratch}";

bool is_under(const fs::path& path, const fs::path& folder) {
  return path.native().starts_with(folder.native() + "/");
}

std::string describe(const report::HostRecord& host) {
  return host.commit.substr(0, 12) + (host.dirty ? " with uncommitted changes" : "");
}

}  // namespace

std::vector<fs::path> Provenance::libraries_of(const host::Command& command, const fs::path& program) {
  host::Command ldd{{"ldd", program}, {}, command.folder};
  std::string key = program.native() + hashes_.of(program);
  for (const char* name : {"LD_LIBRARY_PATH", "LD_PRELOAD"}) {
    if (command.environment.contains(name)) key += ldd.environment[name] = command.environment.at(name);
  }
  const std::scoped_lock lock(mutex_);
  const auto [place, is_new] = libraries_.try_emplace(key);
  if (!is_new) return place->second;
  for (const std::string& line : host::split(host::capture(ldd).out, '\n')) {  // "name => /path (0x…)"
    const size_t arrow = line.find(" => ");
    const size_t end = line.rfind(" (0x");
    if (arrow != std::string::npos && end != std::string::npos && end > arrow + 4) {
      place->second.push_back(command.folder / line.substr(arrow + 4, end - arrow - 4));
    }
  }
  if (program == host::program_path()) {
    std::error_code none_built;
    for (const fs::directory_entry& module : fs::directory_iterator(host::module_folder(), none_built))
      place->second.push_back(module);
  }
  return place->second;
}

Dependencies Provenance::of_paths(const std::vector<fs::path>& paths, const fs::path& build) {
  Dependencies dependencies;
  for (const fs::path& given : paths) {
    std::string name = given.lexically_normal();
    if (is_under(name, plan_.scratch())) {
      name.replace(0, plan_.scratch().native().size(), kScratch);
    } else if (is_under(name, build)) {
      name.replace(0, build.native().size(), kBuild);
    }
    dependencies[name] = hashes_.of(given);
  }
  return dependencies;
}

Dependencies Provenance::of(const host::Command& command, const fs::path& build, const fs::path& own_folder) {
  std::vector<fs::path> paths;
  if (const auto program = command.program()) {
    paths = libraries_of(command, *program);
    paths.push_back(*program);
  }
  for (const std::string& argument : command.arguments) {
    for (const std::string& name : {argument, argument.substr(argument.find('=') + 1)}) {
      const fs::path path = command.folder / name;
      if (std::error_code ignored;
          fs::is_regular_file(path, ignored) && !is_under(path, own_folder) && !is_under(path, "/dev"))
        paths.push_back(path);
    }
  }
  return of_paths(paths, build);
}

std::string Provenance::state_of(const fs::path& build) {
  const std::scoped_lock lock(mutex_);
  std::string& state = states_[build];
  if (state.empty()) state = host::hash_listing(build, {build / "retest", plan_.out});
  return state;
}

bool Provenance::unchanged(const Dependencies& dependencies, const fs::path& build) {
  return std::ranges::all_of(dependencies, [&](const auto& dependency) {
    const auto& [name, hash] = dependency;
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

  std::map<std::string, const Dependencies*> earlier;
  for (const report::EntryResult& entry : baseline.entries) earlier[entry.folder] = &entry.files;
  std::set<std::string> changed;
  for (const report::EntryResult& entry : run.entries) {
    if (!earlier.contains(entry.folder)) continue;
    const Dependencies& before = *earlier.at(entry.folder);
    for (const auto& [name, hash] : entry.files) {
      if (before.contains(name) && before.at(name) != hash) changed.insert(name);
    }
  }
  for (const std::string& name : changed) changes.push_back("changed: " + name);
  return changes;
}

}  // namespace twinproof::retest

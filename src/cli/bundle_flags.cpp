#include "cli/bundle_flags.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "dnn/engines.h"
#include "host/gpu_backends.h"
#include "host/text.h"

namespace twinproof::cli {
namespace {

/// The backend, and its device if there is one.
std::pair<std::string, retest::FoundBackend> first_gpu(const DeviceFlags& devices) {
  const retest::Plan plan = devices.plan();
  for (const char* name : host::kGpuBackends) {
    retest::FoundBackend found = retest::find_backend(plan.backends.at(name), "", plan.folder);
    if (found.absent.empty()) return {name, std::move(found)};
  }
  return {};
}

}  // namespace

void TreeFlags::declare(Parser& parser) {
  parser.rest("PATH", "PATH", paths,
              "A tree, a folder in it, a graph or a sweep ($HIPDNN_TEST_GOLDEN_DATA_DIR)");
  parser.text("--tier", "TIER", tier, "Only quick, standard, comprehensive or full, and the tiers before it");
  parser.text("--filter,--gtest_filter", "PATTERNS", filter,
              "Only these tests, such as '*Conv*:*Sdpa*-*fp8*'");
}

bundle::Selection TreeFlags::selection() const {
  bundle::Selection selection{.tier = tier, .filter = filter};
  const std::vector<std::string> fallback = {host::environment("HIPDNN_TEST_GOLDEN_DATA_DIR").value_or("")};
  for (const std::string& path : paths.empty() ? fallback : paths) {
    if (path.empty()) throw Error("name a bundle tree, such as . for this folder");
    selection.paths.push_back(path_from_caller(path));
  }
  return selection;
}

void SiteFlags::declare(Parser& parser) {
  parser.text("--device", "NAME", device,
              "Run on it and take its lock: cuda:1, a ledger's backend, NAME.lock or none (the first GPU)");
  devices.declare(parser);
  parser.number("--lock-wait", "SECONDS", patience, "Give up on a lock that others hold for longer (never)");
}

Placement SiteFlags::place(const std::string& engine, bool wants_gpu_reference) const {
  Placement placement;
  bundle::DeviceAccess& site = placement.site;
  site.locks = locks();
  site.has_engine = engine != "cpu" && engine != "reference";
  const bool is_ours_on_device = site.has_engine && !engine.empty();
  const std::string name = is_ours_on_device && device.empty() ? engine : device;
  placement.backend = name == "none" || name.ends_with(".lock") ? "" : name.substr(0, name.find(':'));
  if (is_ours_on_device && placement.backend != engine)
    throw Error(fmt::format("--engine {} cannot run on --device {}", engine, device));

  retest::FoundBackend found;
  if (name.empty() && (site.has_engine || wants_gpu_reference)) {
    std::tie(placement.backend, found) = first_gpu(devices);
  } else if (!name.empty() && name != "none" && (!device.empty() || devices.plan().backends.contains(name))) {
    found = devices.find(name);  // any other engine is a module without a device, or unknown
  }
  site.lock = found.lock;
  site.device = found.device;
  placement.pin = found.pinned_environment();
  return placement;
}

// NOLINTBEGIN(concurrency-mt-unsafe): no thread of ours has started yet
void Placement::enter(const std::vector<std::string>& command) const {
  constexpr const char* kEntered = "TWINPROOF_PINNED";
  const bool has_entered = host::environment(kEntered).has_value();
  ::unsetenv(kEntered);
  if (has_entered || std::ranges::all_of(pin, [](const auto& variable) {
        return host::environment(variable.first.c_str()) == variable.second;
      }))
    return;
  for (const auto& [name, value] : pin) ::setenv(name.c_str(), value.c_str(), 1);
  ::setenv(kEntered, "1", 1);
  std::vector<char*> words(command.size() + 1);
  std::ranges::transform(command, words.begin(),
                         [](const std::string& word) { return const_cast<char*>(word.c_str()); });
  ::execv(words[0], words.data());
  throw Error("could not start again on the chosen device", errno);
}
// NOLINTEND(concurrency-mt-unsafe)

bundle::LazyEngine engine_named(const std::string& name) {
  return {name, [name] { return dnn::open_engine(name); }};
}

std::vector<std::string> bundle_command_line(Arguments arguments) {
  std::vector<std::string> words = {host::program_path(), "bundle"};
  words.insert(words.end(), arguments.begin(), arguments.end());
  return words;
}

}  // namespace twinproof::cli

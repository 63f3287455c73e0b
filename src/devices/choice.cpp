#include "devices/choice.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "devices/gpu_backends.h"
#include "twinproof/error.h"

namespace twinproof::devices {
namespace {

std::string probe_failure(const base::Command& command) {
  const base::Captured probe = base::capture(command);
  if (probe.ending.succeeded()) return "";
  const std::string said =
      base::split(base::trim(probe.error.empty() ? probe.out : probe.error), '\n').back().substr(0, 300);
  return fmt::format("its probe {}{}", probe.ending.describe(), said.empty() ? "" : ": " + said);
}

const Rules* rules_of(std::span<const Rules> backends, const std::string& name) {
  const auto found = std::ranges::find(backends, name, &Rules::backend);
  return found == backends.end() ? nullptr : &*found;
}

std::string backend_in(const std::string& name) { return name.substr(0, name.find(':')); }

Choice first_gpu(std::span<const Rules> backends) {
  for (const char* name : kGpuBackends) {
    const Rules* rules = rules_of(backends, name);
    if (Choice choice = choose(rules != nullptr ? *rules : Rules{name}); choice.absent.empty()) return choice;
  }
  return {};
}

}  // namespace

base::Environment Choice::pinned_environment() const {
  base::Environment pinned = device ? device->pin : base::Environment{};
  pinned.insert(environment.begin(), environment.end());
  return pinned;
}

Choice choose(const Rules& rules, const std::string& id) {
  Choice choice{.backend = rules.backend, .lock = rules.backend == "cpu" ? "" : rules.backend + ".lock"};
  if (const std::optional<Discovery> discovery = discover(rules.backend)) {
    try {
      choice.lock = choice.device.emplace(choose_device(*discovery, id, rules.match)).lock_name();
      choice.environment = discovery->environment;
    } catch (const Error& error) {
      choice.absent = error.what();
    }
  }
  if (!rules.lock.empty()) choice.lock = rules.lock == "none" ? "" : rules.lock;
  base::Command probe = rules.probe ? rules.probe(choice.device_id()) : base::Command{};
  for (const auto& [name, value] : probe.environment) choice.environment[name] = value;
  probe.environment = choice.pinned_environment();
  if (choice.absent.empty() && !probe.arguments.empty()) choice.absent = probe_failure(probe);
  return choice;
}

Choice choose_named(std::span<const Rules> backends, const std::string& name) {
  if (name.ends_with(".lock") && name.find('/') == std::string::npos) return {.lock = name};
  const std::string backend = backend_in(name);
  const Rules* rules = rules_of(backends, backend);
  if (rules == nullptr) {
    std::vector<std::string> names;
    for (const Rules& known : backends) names.push_back(known.backend);
    throw Error(fmt::format("there is no backend '{}'; {}; or name a file that ends in .lock", backend,
                            base::suggest(backend, names)));
  }
  Choice choice = choose(*rules, name.substr(std::min(backend.size() + 1, name.size())));
  if (!choice.absent.empty()) throw Error(fmt::format("{} is absent: {}", name, choice.absent));
  return choice;
}

Choice choose_for_engine(std::span<const Rules> backends, const std::string& name, const std::string& engine,
                         bool wants_gpu_reference) {
  const bool is_ours_on_device = !engine.empty() && uses_a_device(engine);
  if (is_ours_on_device && name.empty()) {
    // Any other engine is a module whose devices we do not discover, or is unknown.
    return rules_of(backends, engine) != nullptr ? choose_named(backends, engine) : Choice{.backend = engine};
  }
  if (is_ours_on_device && backend_in(name) != engine)
    throw Error(fmt::format("--engine {} cannot run on --device {}", engine, name));
  if (name.empty()) return engine.empty() || wants_gpu_reference ? first_gpu(backends) : Choice{};
  return name == "none" ? Choice{} : choose_named(backends, name);
}

}  // namespace twinproof::devices

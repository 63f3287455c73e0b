#include <fmt/format.h>

#include <algorithm>

#include "cli/parser.h"
#include "host/text.h"
#include "parity/coverage.h"
#include "twinproof/error.h"

namespace twinproof::cli {
namespace {

using Names = std::vector<std::string>;

std::vector<const video::MetricInfo*> chosen_metrics(video::MetricTable table, const Names& patterns) {
  Names all;
  std::vector<const video::MetricInfo*> chosen;
  for (const video::MetricInfo& info : table) {
    all.emplace_back(info.name);
    const auto matches = [&](const std::string& pattern) { return host::matches_glob(pattern, info.name); };
    if (patterns.empty() || std::ranges::any_of(patterns, matches)) chosen.push_back(&info);
  }
  for (const std::string& pattern : patterns) {
    if (std::ranges::none_of(all, [&](const std::string& name) { return host::matches_glob(pattern, name); }))
      throw Error(fmt::format("unknown metric '{}'; {}", pattern, host::suggest(pattern, all)));
  }
  return chosen;
}

std::vector<parity::Backend> open_backends(Names names, const Names& required) {
  if (names.empty()) names = parity::Backend::usual_names();
  names.insert(names.end(), required.begin(), required.end());
  std::vector<parity::Backend> backends;
  for (const std::string& name : names) {
    if (std::ranges::count(backends, name, &parity::Backend::name) > 0) continue;
    const std::string& absent = backends.emplace_back(name).absent();
    if (!absent.empty() && std::ranges::count(required, name) > 0)
      throw Error(fmt::format("{} is required, but cannot run here: {}", name, absent));
  }
  return backends;
}

}  // namespace

int parity_command(Arguments arguments, video::MetricTable metrics) {
  parity::GateSettings settings;
  Names patterns;
  Names backends;
  Names required;
  std::string fixture;
  std::string options;
  int seed = 1;
  bool as_json = false;

  Parser parser("parity",
                "Prove in process that every twin of every built-in metric gives the sums of its reference.",
                "twinproof parity --metric 'float_*' --backend cpu --require cuda");
  parser.texts("--metric", "NAME", patterns, "Only this metric, or those that this glob matches");
  parser.texts(
      "--backend", "NAME", backends,
      fmt::format("Only this one: cpu (its widest instruction set), {}; a test build also has emulated32 "
                  "and emulated64",
                  fmt::join(parity::Backend::usual_names(), ", ")));
  parser.texts("--require", "NAME", required, "Run this backend too, and exit 2 if it is absent");
  parser.whole("--cases", settings.cases, 1, 1'000'000, "For each metric");
  parser.whole("--seed", seed, 0, INT32_MAX, "Another seed gives other cases");
  parser.whole("--repeats", settings.repeats, 1, 1'000'000, "Runs of a twin on each case, to catch races");
  parser.text("--fixture", "TEXT", fixture, "Replay one case, such as 256x144,420,8,gradient,0");
  parser.text("--options", "TEXT", options, "That case's options, as NAME=VALUE:NAME=VALUE");
  parser.flag("--json", as_json, "Print the result as JSON");
  if (!parser.parse(arguments)) return kFine;
  settings.seed = seed;
  if (!options.empty() && fixture.empty()) throw Error("--options belongs to a --fixture");
  if (!fixture.empty()) {
    settings.only = {parity::Fixture::parse(fixture), options.empty() ? Names() : host::split(options, ':')};
  }

  const auto chosen = chosen_metrics(metrics, patterns);
  parity::Coverage coverage{open_backends(backends, required)};
  for (const video::MetricInfo* info : chosen) {
    if (chosen.size() > 1)
      fmt::print(stderr, "[{}/{}] {}\n", coverage.rows.size() + 1, chosen.size(), info->name);
    coverage.rows.push_back({std::string(info->name), parity::run_gate(*info, coverage.backends, settings)});
  }
  fmt::print("{}", as_json ? coverage.json() : coverage.text());
  if (coverage.has(parity::Cell::Verdict::kFailed)) return kCheckFailed;
  return coverage.has(parity::Cell::Verdict::kProven) ? kFine : kCouldNotRun;
}

}  // namespace twinproof::cli

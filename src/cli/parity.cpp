#include <fmt/format.h>

#include <algorithm>

#include "cli/parser.h"
#include "host/text.h"
#include "parity/coverage.h"
#include "twinproof/error.h"

namespace twinproof::cli {
namespace {

using Names = std::vector<std::string>;

/// The positions in `all` of the names that a pattern matches.
std::vector<size_t> matching(const char* kind, const Names& all, const Names& patterns) {
  for (const std::string& pattern : patterns) {
    if (std::ranges::none_of(all, [&](const std::string& name) { return host::matches_glob(pattern, name); }))
      throw Error(fmt::format("unknown {} '{}'; {}", kind, pattern, host::suggest(pattern, all)));
  }
  std::vector<size_t> chosen;
  for (size_t i = 0; i < all.size(); ++i) {
    if (std::ranges::any_of(patterns,
                            [&](const std::string& pattern) { return host::matches_glob(pattern, all[i]); }))
      chosen.push_back(i);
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
  Names metric_patterns;
  Names operation_patterns;
  Names backends;
  Names required;
  std::string fixture;
  std::string options;
  int seed = 1;
  int graph = -1;
  bool as_json = false;

  Parser parser("parity",
                "Prove in process that every twin of every built-in metric and operation gives the bits of "
                "its reference.",
                "twinproof parity --metric 'float_*' --backend cpu --require cuda");
  parser.texts("--metric", "NAME", metric_patterns, "Only this metric, or those that this glob matches");
  parser.texts("--operation", "NAME", operation_patterns, "Likewise for the DNN operations");
  parser.texts(
      "--backend", "NAME", backends,
      fmt::format("Only this one: cpu (its widest instruction set), {}; a test build also has emulated32 "
                  "and emulated64",
                  fmt::join(parity::Backend::usual_names(), ", ")));
  parser.texts("--require", "NAME", required, "Run this backend too, and exit 2 if it is absent");
  parser.whole("--cases", settings.cases, 1, 1'000'000, "For each metric and operation");
  parser.whole("--seed", seed, 0, INT32_MAX, "Another seed gives other cases");
  parser.whole("--repeats", settings.repeats, 1, 1'000'000, "Runs of a twin on each case, to catch races");
  parser.text("--fixture", "TEXT", fixture, "Replay one case, such as 256x144,420,8,gradient,0");
  parser.text("--options", "TEXT", options, "That case's options, as NAME=VALUE:NAME=VALUE");
  parser.whole("--graph", graph, 0, 1'000'000, "Replay the case of this number, of an operation and a seed");
  parser.flag("--json", as_json, "Print the result as JSON");
  if (!parser.parse(arguments)) return kFine;
  settings.seed = seed;
  if (!options.empty() && fixture.empty()) throw Error("--options belongs to a --fixture");
  if (!fixture.empty()) {
    settings.only = {parity::Fixture::parse(fixture), options.empty() ? Names() : host::split(options, ':')};
  }

  if (graph >= 0) settings.only_graph = graph;
  if (metric_patterns.empty() && operation_patterns.empty()) {
    if (graph < 0) metric_patterns = {"*"};
    if (fixture.empty()) operation_patterns = {"*"};
  }
  if (!fixture.empty() && metric_patterns.empty()) throw Error("--fixture is a case of a --metric; name one");
  if (graph >= 0 && operation_patterns.empty()) throw Error("--graph is a case of an --operation; name one");

  Names metric_names;
  for (const video::MetricInfo& info : metrics) metric_names.emplace_back(info.name);
  const Names operation_names = parity::operation_names();
  const auto chosen_metrics = matching("metric", metric_names, metric_patterns);
  const auto chosen_operations = matching("operation", operation_names, operation_patterns);
  parity::Coverage coverage{open_backends(backends, required)};
  const size_t total = chosen_metrics.size() + chosen_operations.size();
  const auto announce = [&](const std::string& name) {
    if (total > 1)
      fmt::print(stderr, "[{}/{}] {}\n", coverage.metrics.size() + coverage.operations.size() + 1, total,
                 name);
  };
  for (const size_t i : chosen_metrics) {
    announce(metric_names[i]);
    coverage.metrics.push_back({metric_names[i], parity::run_gate(metrics[i], coverage.backends, settings)});
  }
  for (const size_t i : chosen_operations) {
    announce(operation_names[i]);
    coverage.operations.push_back(
        {operation_names[i], parity::run_gate(operation_names[i], coverage.backends, settings)});
  }
  fmt::print("{}", as_json ? coverage.json() : coverage.text());
  if (coverage.has(parity::Cell::Verdict::kFailed)) return kCheckFailed;
  return coverage.has(parity::Cell::Verdict::kProven) ? kFine : kCouldNotRun;
}

}  // namespace twinproof::cli

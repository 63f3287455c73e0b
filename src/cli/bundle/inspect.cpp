// These are `bundle list` and `bundle lint`, which run nothing.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "cli/bundle/flags.h"
#include "kit/bundle/tree/lint.h"
#include "kit/bundle/tree/summary.h"

namespace twinproof::cli {

int bundle_list(Arguments arguments) {
  TreeFlags tree;
  Parser parser("bundle list",
                "Print each test's name, the state of its data and its nodes, with tabs between.",
                "twinproof bundle list integration-test-bundles --tier quick --filter '*Sdpa*'");
  tree.declare(parser);
  if (!parser.parse(arguments)) return kFine;

  const std::vector<bundle::Test> tests = bundle::find_tests(tree.selection());
  const std::vector<bundle::Summary> summaries = bundle::summarise(tests);
  size_t broken = 0;
  for (size_t i = 0; i < tests.size(); ++i) {
    fmt::print("{}\t{}\t{}\n", tests[i].name, summaries[i].data, base::one_line(summaries[i].nodes));
    if (summaries[i].error.empty()) continue;
    fmt::print(stderr, "{}\n", base::one_line(summaries[i].error));
    ++broken;
  }
  std::fflush(stdout);
  fmt::print(stderr, "{}{}\n", base::counted(tests.size(), "test"),
             broken > 0 ? fmt::format(", of which {} did not load", broken) : "");
  return broken > 0 ? kCouldNotRun : kFine;
}

int bundle_lint(Arguments arguments) {
  using Severity = bundle::Finding::Severity;
  TreeFlags flags;
  bool requires_data = false;
  Parser parser("bundle lint", "Check a tree's folders, keys, metadata, file lengths, values and hashes.",
                "twinproof bundle lint integration-test-bundles --require-data");
  flags.declare(parser);
  parser.flag("--require-data", requires_data, "Golden data that is not pulled is an error");
  if (!parser.parse(arguments)) return kFine;

  const bundle::Tree tree = bundle::discover(flags.selection());
  const std::vector<bundle::Finding> findings = bundle::lint(tree, requires_data);
  for (const auto& [severity, text] : findings)
    fmt::print("{}: {}\n", severity == Severity::kWarning ? "warning" : "error", base::one_line(text));
  const auto count = [&](Severity severity) {
    return std::ranges::count(findings, severity, &bundle::Finding::severity);
  };
  fmt::print("{}: {}, {}\n", base::counted(tree.tests.size(), "test"),
             base::counted(count(Severity::kError) + count(Severity::kBroken), "error"),
             base::counted(count(Severity::kWarning), "warning"));
  return count(Severity::kBroken) > 0 ? kCouldNotRun : count(Severity::kError) > 0 ? kCheckFailed : kFine;
}

}  // namespace twinproof::cli

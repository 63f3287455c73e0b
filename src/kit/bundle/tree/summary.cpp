#include "kit/bundle/tree/summary.h"

#include "base/parallel.h"
#include "kit/bundle/tree/case.h"
#include "twinproof/error.h"

namespace twinproof::bundle {
namespace {

Summary summary_of(const Case& loaded) {
  constexpr std::array kDataNames = {"graph-only", "inputs", "golden", "not-pulled", "incomplete"};
  Summary summary{loaded.metadata.expected_rejection ? "rejection"
                                                     : kDataNames.at(static_cast<size_t>(loaded.data))};
  for (const graph::Node& node : loaded.graph.nodes)
    summary.nodes += (summary.nodes.empty() ? "" : "+") + node.short_type();
  if (loaded.data == Case::Data::kNotPulled) summary.to_pull = loaded.pointer;
  return summary;
}

}  // namespace

std::vector<Summary> summarise(const std::vector<Test>& tests) {
  std::vector<Summary> summaries(tests.size());
  base::in_parallel(tests.size(), [&](size_t i) {
    try {
      summaries[i] = summary_of(load_case(tests[i]));
    } catch (const Error& error) {
      summaries[i] = {.data = "ERROR", .error = error.what()};
    }
  });
  return summaries;
}

}  // namespace twinproof::bundle

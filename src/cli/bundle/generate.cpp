#include <fmt/format.h>

#include <map>

#include "base/text.h"
#include "cli/bundle/flags.h"
#include "cli/common/signals.h"
#include "kernels/dnn/engines/engines.h"
#include "kit/bundle/data/generate.h"

namespace twinproof::cli {

int bundle_generate(Arguments arguments) {
  using Fate = bundle::Generated::Fate;
  TreeFlags tree;
  EngineDeviceFlags where;
  std::string engine = "cpu";
  bool force = false;
  Parser parser("bundle generate",
                "Fill inputs from each test's seed, and write its golden data, pointer and metadata. Every "
                "machine and engine writes the same bytes.",
                "twinproof bundle generate integration-test-bundles/quick/SdpaFwd --engine cuda");
  tree.declare(parser);
  parser.text("--engine", "BACKEND", engine, fmt::format("{} (cpu)", fmt::join(dnn::engine_names(), ", ")));
  parser.flag("--force", force, "Replace outputs that another program made; input files stay");
  where.declare(parser);
  if (!parser.parse(arguments)) return kFine;
  if (engine.empty()) throw Error("--engine needs a name");

  const devices::Choice choice = where.choose(engine, false);
  const std::vector<bundle::Test> tests = bundle::find_tests(tree.selection());
  bundle::Generation generation{
      {engine, [&] { return dnn::open_engine(engine, choice.device); }}, where.access(choice, engine), force};
  size_t started = 0;
  const bundle::Listener listener{
      [&](const std::string& test) { fmt::print(stderr, "[{}/{}] {}\n", ++started, tests.size(), test); },
      [](const std::string& message) { fmt::print(stderr, "{}\n", base::one_line(message)); }};
  std::map<Fate, size_t> counts;
  base::Interrupt interrupt;
  const InterruptOnSignals connection(interrupt);
  bundle::generate(tests, generation, listener, interrupt,
                   [&](const bundle::Test& test, const bundle::Generated& generated) {
                     constexpr std::array kFates = {"written", "unchanged", "left out", "ERROR"};
                     ++counts[generated.fate];
                     fmt::print("{:<9}  {}{}\n", kFates.at(static_cast<size_t>(generated.fate)), test.name,
                                generated.note.empty() ? "" : ": " + base::one_line(generated.note));
                   });
  fmt::print("\n{} written, {} unchanged, {} left out, {}\n", counts[Fate::kWritten],
             counts[Fate::kUnchanged], counts[Fate::kNeedsNone],
             base::counted(counts[Fate::kFailed], "error"));
  return counts[Fate::kFailed] > 0 ? kCouldNotRun : kFine;
}

}  // namespace twinproof::cli

#include "cli/bundle/flags.h"

#include "base/text.h"

namespace twinproof::cli {

void TreeFlags::declare(Parser& parser) {
  parser.rest("PATH", "PATH", paths,
              "A tree, a folder in it, a graph or a sweep ($HIPDNN_TEST_GOLDEN_DATA_DIR)");
  parser.text("--tier", "TIER", tier, "Only quick, standard, comprehensive or full, and the tiers before it");
  parser.text("--filter,--gtest_filter", "PATTERNS", filter,
              "Only these tests, such as '*Conv*:*Sdpa*-*fp8*'");
}

bundle::Selection TreeFlags::selection() const {
  bundle::Selection selection{.tier = tier, .filter = filter};
  const std::vector<std::string> fallback = {base::environment("HIPDNN_TEST_GOLDEN_DATA_DIR").value_or("")};
  for (const std::string& path : paths.empty() ? fallback : paths) {
    if (path.empty()) throw Error("name a bundle tree, such as . for this folder");
    selection.paths.push_back(path_from_caller(path));
  }
  return selection;
}

void EngineDeviceFlags::declare(Parser& parser) {
  parser.text("--device", "NAME", device,
              "Run on it and take its lock: cuda:1, a ledger's backend, NAME.lock or none (the first GPU)");
  devices.declare(parser);
  devices.declare_patience(parser);
}

devices::Choice EngineDeviceFlags::choose(const std::string& engine, bool wants_gpu_reference) const {
  // A ledger is read only if it has a say, so that a faulty one stands in the way of nothing else.
  const bool needs_rules = device.empty() ? devices::uses_a_device(engine) || wants_gpu_reference
                                          : device != "none" && !device.ends_with(".lock");
  return devices::choose_for_engine(needs_rules ? devices.rules() : std::vector<devices::Rules>(), device,
                                    engine, wants_gpu_reference);
}

}  // namespace twinproof::cli

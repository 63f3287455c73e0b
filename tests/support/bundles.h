// Bundle trees in a sandbox.
#pragma once

#include "support/graphs.h"
#include "support/sandbox.h"

namespace twinproof::test {

class Bundles : public Sandbox {
 protected:
  /// A right engine for `identity`.
  static constexpr const char* kCopier = " --engine-command 'cp {inputs}/tensor0.bin {outputs}/tensor1.bin'";
  /// Where `single` puts its files, but for their endings.
  static inline const std::string kOne = "t/quick/One/One";

  Bundles() {
    environment["HIPDNN_TEST_VERIFICATION_MODE"] = "";
    environment["HIPDNN_TEST_GOLDEN_DATA_DIR"] = "";
    script("bin/rocm_agent_enumerator", "exit 1");  // the real one takes half a second to find nothing
  }

  /// From uid 0, "in_0", to uid 1, "out_0".
  static base::Json identity(const std::string& type = "float", const graph::Dims& dims = {4, 6}) {
    base::Json root = one_node("PointwiseAttributes", {{"in_0", dims}}, {{"out_0", dims}},
                               R"({"inputs": {"operation": "identity"}})");
    for (base::Json& tensor : root["tensors"]) tensor["data_type"] = type;
    return root;
  }

  /// The test quick_One.One of the tree "t".
  void single(const base::Json& graph, const std::string& metadata = "{}") const {
    base::Json merged = {{"format_version", 1}, {"generator", "a test"}, {"reference_source", "none"}};
    merged.merge_patch(base::parse_json(metadata));
    write(kOne + ".json", graph.dump());
    write(kOne + ".meta.json", merged.dump());
  }

  /// The tests quick_Many.ID of the tree "t". `cases` is the inside of a JSON list.
  void sweep(const base::Json& graph, const std::string& cases) const {
    write("t/quick/Many/graph.template.json", graph.dump());
    write("t/quick/Many/sweep.json", R"({"version": 1, "cases": [)" + cases + "]}");
  }

  /// A copy that may be written to.
  void copy_tree(const fs::path& from, const std::string& to = "t") const {
    ASSERT_THAT(execute({"cp", "-r", "--no-preserve=mode", from, to}), exits(0));
  }

  static fs::path example_tree() { return source_folder() / "examples/bundles"; }

  Ran verify(const std::string& flags = "") const { return twinproof("bundle verify t --out out " + flags); }
  Ran generate(const std::string& flags = "") const { return twinproof("bundle generate t " + flags); }

  /// One NVIDIA card, whose kernels run in the emulator.
  void emulate_card() {
    fake_cards({"Fake GPU"});
    fs::create_directory(path("modules"));
    fs::create_symlink(built("../lib/twinproof-test/twinproof-emulated32.so"),
                       path("modules/twinproof-cuda.so"));
    environment["TWINPROOF_MODULE_PATH"] = path("modules");
  }
};

}  // namespace twinproof::test

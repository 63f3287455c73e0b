// A bundle tree is hipDNN's layout of test graphs and their golden data, and every bundle command starts
// here. `discover` finds and names a tree's tests, `load_case` (case.h) reads one's graph and metadata, and
// tensors.h reads its data. `lint` and `summarise` only inspect cases. `generate` writes their golden data,
// and `add`, `update` and `remove` hand their files to dvc's commands. VerifySuite gives the tests to the run
// driver, and makes a TestRun of each.
#pragma once

#include <array>
#include <filesystem>
#include <functional>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace twinproof::bundle {

/// Each tier includes those before it.
constexpr std::array<std::string_view, 4> kTiers = {"quick", "standard", "comprehensive", "full"};

constexpr const char* kSweepFile = "sweep.json";
constexpr const char* kTemplateFile = "graph.template.json";

/// A test is a single graph or one case of a sweep, found but not yet loaded.
struct Test {
  /// The name has the form "Suite.Test".
  std::string name;
  /// The id is the graph's file name without ".json", or the case's id.
  std::string id;
  /// Both paths are absolute. The file is the graph or the sweep.json.
  std::filesystem::path root;
  std::filesystem::path file;
  /// A sweep's test has the template, the case's object, and that object's place among the cases.
  std::shared_ptr<const nlohmann::json> graph_template;
  std::shared_ptr<const nlohmann::json> entry;
  size_t index = 0;

  bool is_in_sweep() const { return entry != nullptr; }
  /// Returns the first folder below the root, whether or not it is among kTiers.
  std::string tier() const;
  /// Returns the file, and the case in it, for messages.
  std::string place() const;
};

struct Selection {
  /// The paths are roots, folders inside them, graphs or sweeps.
  std::vector<std::filesystem::path> paths;
  /// An empty tier selects every folder, also those outside the tiers.
  std::string tier;
  /// The filter has GoogleTest's syntax.
  std::string filter;
};

struct Tree {
  /// The tests are sorted by path, and a sweep's cases keep their order.
  std::vector<Test> tests;
  /// A fault is anything that hides tests: a broken or empty sweep, a folder that cannot be read, a link to
  /// nothing, files whose graph has gone, or two tests of one name.
  std::vector<std::string> faults;
};

/// Throws for a path that is no part of a tree, an unknown tier, or a selection that holds nothing.
Tree discover(const Selection& selection);

/// Does the same, but throws any fault.
std::vector<Test> find_tests(const Selection& selection);

/// Returns a test of whether a file lies in `tier` or one before it. A file's tier is the folder below its
/// tree's root, or else the nearest one above it with a tier's name. Throws for an unknown tier.
std::function<bool(const std::filesystem::path&)> up_to_tier(const std::string& tier);

/// Returns `text` with an underscore for each character that a test's name cannot hold.
std::string as_name(std::string_view text);

/// Throws, naming the file, unless it holds a JSON object.
nlohmann::json read_object(const std::filesystem::path& file);

}  // namespace twinproof::bundle

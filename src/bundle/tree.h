// Finding the tests of a bundle tree, and naming them.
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

/// Each includes those before it.
constexpr std::array<std::string_view, 4> kTiers = {"quick", "standard", "comprehensive", "full"};

constexpr const char* kSweepFile = "sweep.json";
constexpr const char* kTemplateFile = "graph.template.json";

/// A single graph or one case of a sweep, found but not yet loaded.
struct Test {
  /// "Suite.Test"
  std::string name;
  /// The graph's file name without ".json", or the case's id.
  std::string id;
  /// Both absolute. The file is the graph or the sweep.json.
  std::filesystem::path root;
  std::filesystem::path file;
  /// Of a sweep: its template, the case's object, and that object's place among the cases.
  std::shared_ptr<const nlohmann::json> graph_template;
  std::shared_ptr<const nlohmann::json> entry;
  size_t index = 0;

  bool is_in_sweep() const { return entry != nullptr; }
  /// The first folder below the root, whether or not it is among kTiers.
  std::string tier() const;
  /// For messages: the file, and the case in it.
  std::string place() const;
};

struct Selection {
  /// Roots, folders inside them, graphs or sweeps.
  std::vector<std::filesystem::path> paths;
  /// Empty for every folder, those outside the tiers too.
  std::string tier;
  /// As GoogleTest's.
  std::string filter;
};

struct Tree {
  /// By path, and a sweep's cases in their order.
  std::vector<Test> tests;
  /// What hides tests from us: a broken or empty sweep, a folder that cannot be read, a link to nothing,
  /// files whose graph has gone, two tests of one name.
  std::vector<std::string> faults;
};

/// Throws for a path that is no part of a tree, an unknown tier, or a selection that holds nothing.
Tree discover(const Selection& selection);

/// The same, but any fault is thrown.
std::vector<Test> find_tests(const Selection& selection);

/// Returns a test of whether a file lies in `tier` or one before it. A file's tier is the folder below its
/// tree's root, or else the nearest one above it with a tier's name. Throws for an unknown tier.
std::function<bool(const std::filesystem::path&)> up_to_tier(const std::string& tier);

/// `text` with an underscore for each character that a test's name cannot hold.
std::string as_name(std::string_view text);

/// Throws, naming the file, unless it holds a JSON object.
nlohmann::json read_object(const std::filesystem::path& file);

}  // namespace twinproof::bundle

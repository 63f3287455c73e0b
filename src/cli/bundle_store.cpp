#include "cli/bundle_store.h"

#include <fmt/format.h>

#include <algorithm>

#include "bundle/tree.h"
#include "cli/parser.h"
#include "cli/store_report.h"
#include "host/text.h"
#include "twinproof/error.h"

namespace twinproof::cli {
namespace {

constexpr int kMostTransfers = 256;
constexpr const char* kOnlyRemote = "Use it for the default remote, and skip what is pinned to another";

/// A file's tier is the folder below its tree's root, or else the nearest one above it with a tier's name.
std::function<bool(const std::filesystem::path&)> up_to_tier(const std::string& tier) {
  const auto rank_of = [](std::string_view name) { return std::ranges::find(bundle::kTiers, name); };
  if (rank_of(tier) == bundle::kTiers.end()) {
    throw Error(fmt::format("unknown tier '{}'; {}", tier,
                            host::suggest(tier, {bundle::kTiers.begin(), bundle::kTiers.end()})));
  }
  return [=](const std::filesystem::path& file) {
    auto rank = bundle::kTiers.end();
    bool is_below_root = false;
    for (const std::filesystem::path& folder : file.parent_path()) {
      if (is_below_root || rank_of(folder.native()) != bundle::kTiers.end()) rank = rank_of(folder.native());
      if (is_below_root) break;
      is_below_root = bundle::as_name(folder.native()) == "integration_test_bundles";
    }
    return rank <= rank_of(tier);
  };
}

/// What commit, status, push and pull share.
struct StoreFlags {
  std::vector<std::string> paths;
  std::string tier;
  store::Request request;

  StoreFlags(Parser& parser, const char* meaning_of_remote) {
    parser.rest("PATH", "PATH", paths, "Folders, pointers or data files (the whole repository)");
    parser.text("--tier", "TIER", tier,
                "Only quick, standard, comprehensive or full, and the tiers before it");
    parser.text("-r,--remote", "NAME", request.remote, meaning_of_remote);
    parser.whole("--jobs", request.jobs, 1, kMostTransfers, "Files to work on at once");
  }

  int run(const std::function<store::Report(const store::Request&)>& command) {
    for (const std::string& path : paths) {
      if (path.empty()) throw Error("a PATH is empty");
      request.paths.push_back(path_from_caller(path));
    }
    if (!tier.empty()) request.filter = up_to_tier(tier);
    return run_and_report(request, command);
  }
};

}  // namespace

int bundle_init(Arguments arguments) {
  std::string folder;
  std::string name = "storage";
  Parser parser("bundle init", "Make a folder the remote for this git repository's golden data.",
                "twinproof bundle init /mnt/team/golden");
  parser.text("FOLDER", "FOLDER", folder, "It is made if need be");
  parser.text("-r,--remote", "NAME", name, "The remote's name (storage)");
  if (!parser.parse(arguments)) return kFine;
  if (folder.empty()) throw Error("name the FOLDER that will hold the data");
  return run_and_report({}, [&](const store::Request&) { return store::init(folder, name); });
}

int bundle_commit(Arguments arguments) {
  Parser parser("bundle commit",
                "Save the data that pointers name in the cache, and write its hashes into them.",
                "twinproof bundle commit integration-test-bundles/quick");
  StoreFlags flags(parser, "Pin new data to it, and skip what is pinned to another");
  return parser.parse(arguments) ? flags.run(store::commit) : kFine;
}

int bundle_status(Arguments arguments) {
  Parser parser("bundle status", "List where the data, its pointers, the cache and git disagree.",
                "twinproof bundle status --cloud");
  StoreFlags flags(parser, kOnlyRemote);
  bool asks_remotes = false;
  parser.flag("-c,--cloud", asks_remotes, "Also ask the remotes what they have; -r does too");
  if (!parser.parse(arguments)) return kFine;
  return flags.run([&](const store::Request& request) {
    return store::status(request, asks_remotes || !request.remote.empty());
  });
}

int bundle_push(Arguments arguments) {
  Parser parser("bundle push", "Send the remotes what they lack. Fails unless they then have all the data.",
                "twinproof bundle push");
  StoreFlags flags(parser, kOnlyRemote);
  parser.flag("-f,--force", flags.request.force, "Also send what a remote seems to have intact");
  return parser.parse(arguments) ? flags.run(store::push) : kFine;
}

int bundle_pull(Arguments arguments) {
  Parser parser("bundle pull", "Make the data what its pointers say, from the cache or the remotes.",
                "twinproof bundle pull integration-test-bundles/quick");
  StoreFlags flags(parser, kOnlyRemote);
  parser.flag("-f,--force", flags.request.force, "Discard changes that were never committed");
  return parser.parse(arguments) ? flags.run(store::pull) : kFine;
}

}  // namespace twinproof::cli

#include "cli/bundle/store.h"

#include "cli/bundle/store_report.h"
#include "cli/common/parser.h"
#include "kit/bundle/data/edit.h"
#include "twinproof/error.h"

namespace twinproof::cli {
namespace {

constexpr int kMostTransfers = 256;
constexpr const char* kOnlyRemote = "Use it for the default remote, and skip what is pinned to another";

/// `commit`, `status`, `push` and `pull` share these flags.
struct StoreFlags {
  std::vector<std::string> paths;
  std::string tier;
  bool is_as_always = false;
  dvc::CommandOptions options;

  StoreFlags(Parser& parser, const char* meaning_of_remote) {
    parser.rest("PATH", "PATH", paths, "Folders, pointers or data files (the whole repository)");
    parser.text("--tier", "TIER", tier,
                "Only quick, standard, comprehensive or full, and the tiers before it");
    parser.text("-r,--remote", "NAME", options.remote, meaning_of_remote);
    parser.flag("-R,--recursive", is_as_always, "As in dvc; folders are searched without it too");
    parser.whole("--jobs", options.jobs, 1, kMostTransfers, "Files to work on at once");
  }

  int run(const std::function<dvc::Report(const dvc::CommandOptions&)>& command) {
    for (const std::string& path : paths) {
      if (path.empty()) throw Error("a PATH is empty");
      options.paths.push_back(path_from_caller(path));
    }
    return run_and_report(bundle::for_bundles(options, tier), command);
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
  return run_and_report({}, [&](const dvc::CommandOptions&) { return dvc::init(folder, name); });
}

int bundle_commit(Arguments arguments) {
  Parser parser("bundle commit",
                "Save the data that pointers name in the cache, and write its hashes into them.",
                "twinproof bundle commit integration-test-bundles/quick");
  StoreFlags flags(parser, "Pin new data to it, and skip what is pinned to another");
  parser.flag("-f,--force", flags.is_as_always, "As in dvc; no question is asked without it either");
  return parser.parse(arguments) ? flags.run(dvc::commit) : kFine;
}

int bundle_status(Arguments arguments) {
  Parser parser("bundle status", "List where the data, its pointers, the cache and git disagree.",
                "twinproof bundle status --cloud");
  StoreFlags flags(parser, kOnlyRemote);
  bool asks_remotes = false;
  parser.flag("-c,--cloud", asks_remotes, "Also ask the remotes what they have; -r does too");
  if (!parser.parse(arguments)) return kFine;
  return flags.run([&](const dvc::CommandOptions& options) {
    return dvc::status(options, asks_remotes || !options.remote.empty());
  });
}

int bundle_push(Arguments arguments) {
  Parser parser("bundle push", "Send the remotes what they lack. Fails unless they then have all the data.",
                "twinproof bundle push");
  StoreFlags flags(parser, kOnlyRemote);
  parser.flag("-f,--force", flags.options.force, "Also send what a remote seems to have intact");
  return parser.parse(arguments) ? flags.run(dvc::push) : kFine;
}

int bundle_pull(Arguments arguments) {
  Parser parser("bundle pull", "Make the data what its pointers say, from the cache or the remotes.",
                "twinproof bundle pull integration-test-bundles/quick");
  StoreFlags flags(parser, kOnlyRemote);
  parser.flag("-f,--force", flags.options.force, "Discard changes that were never committed");
  return parser.parse(arguments) ? flags.run(dvc::pull) : kFine;
}

int bundle_gc(Arguments arguments) {
  Parser parser("bundle gc",
                "List the objects that no commit names, in the cache or a remote, or delete them.",
                "twinproof bundle gc --cloud");
  dvc::CommandOptions options;
  dvc::Collection collection;
  parser.flag("-c,--cloud", collection.is_cloud, "Those of the default remote, in place of the cache");
  parser.text("-r,--remote", "NAME", options.remote, "Those of this remote");
  parser.flag("--delete", collection.deletes, "Delete what it lists");
  parser.texts("--keep", "REVISION", collection.revisions,
               "Spare only the data of this commit and of the workspace; may be repeated");
  parser.number("--older-than", "DAYS", collection.days,
                "Spare younger objects (14 on a remote, 0 in the cache)");
  parser.flag("-f,--force", options.force,
              "Go on with a cache outside the repository, or a folder whose list is lost");
  if (!parser.parse(arguments)) return kFine;
  return run_and_report(
      options, [&](const dvc::CommandOptions& made) { return dvc::collect_garbage(made, collection); });
}

}  // namespace twinproof::cli

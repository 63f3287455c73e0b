// These are `bundle add`, `update` and `remove`.
#include "cli/bundle/flags.h"
#include "cli/bundle/store.h"
#include "cli/bundle/store_report.h"
#include "kit/bundle/data/edit.h"

namespace twinproof::cli {
namespace {

struct EditFlags {
  TreeFlags tree;
  std::string from;
  std::string to;
  dvc::CommandOptions options;

  EditFlags(Parser& parser, const char* meaning_of_force) {
    parser.rest("PATH", "PATH", tree.paths, "Graphs, sweeps, pointers or folders");
    parser.text("--filter", "PATTERNS", tree.filter, "Only these tests, such as '*.case_id'");
    parser.flag("-f,--force", options.force, meaning_of_force);
  }

  void declare_source(Parser& parser) {
    parser.text("--from", "FOLDER", from, "Copy one test's tensor<uid>.bin files from there");
    parser.text("-r,--remote", "NAME", options.remote, "Pin the data to this remote");
  }

  int run(dvc::Report (*command)(const bundle::Edit&, dvc::CommandOptions)) const {
    if (tree.paths.empty()) throw Error("name a bundle: its folder, its graph or its pointer");
    const bundle::Edit edit{tree.selection(), path_from_caller(from), path_from_caller(to)};
    return run_and_report(options, [&](const dvc::CommandOptions& made) { return command(edit, made); });
  }
};

}  // namespace

int bundle_add(Arguments arguments) {
  Parser parser(
      "bundle add", "Give a bundle's tensors a pointer, save them, and keep them out of git.",
      "twinproof bundle add /tmp/new/Small.json --to integration-test-bundles/quick -r golden-data");
  EditFlags flags(parser, "Copy over files that are in the way");
  flags.declare_source(parser);
  parser.text("--to", "FOLDER", flags.to,
              "Copy the bundle to FOLDER/Name, or for a tier to FOLDER/Op/Layout/DataType/Name");
  return parser.parse(arguments) ? flags.run(bundle::add) : kFine;
}

int bundle_update(Arguments arguments) {
  Parser parser("bundle update", "Make a bundle's pointer name the tensors that it has now.",
                "twinproof bundle update quick/Matmul/nc/fp32/Small --from /tmp/new");
  EditFlags flags(parser, "Drop tensors whose files are absent, and copy over unsaved changes");
  flags.declare_source(parser);
  return parser.parse(arguments) ? flags.run(bundle::update) : kFine;
}

int bundle_remove(Arguments arguments) {
  Parser parser("bundle remove",
                "Delete bundles. The cache and the remotes keep their data, for older commits.",
                "twinproof bundle remove quick/Matmul/nc/fp32/Small --keep-files");
  EditFlags flags(parser, "Also delete what neither the cache nor a git commit has");
  bool keeps_files = false;
  parser.flag("--keep-files", keeps_files, "Delete only the pointers, and hand the tensors to git");
  return parser.parse(arguments) ? flags.run(keeps_files ? bundle::hand_to_git : bundle::remove) : kFine;
}

}  // namespace twinproof::cli

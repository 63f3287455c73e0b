// The commands of `twinproof bundle`.
#include "cli/bundle/flags.h"
#include "cli/bundle/store.h"
#include "cli/common/menu.h"

namespace twinproof::cli {

int bundle_command(Arguments arguments) {
  const std::vector<Menu::Command> commands = {
      {"list", "Show the tests of a tree", bundle_list},
      {"lint", "Check a tree without running it", bundle_lint},
      {"verify", "Compare an engine with golden data or a reference", bundle_verify},
      {"generate", "Write golden data, the same bytes on every machine", bundle_generate},
      {"init", "Make a folder the remote for golden data", bundle_init},
      {"add", "Give a bundle's tensors a pointer, and keep them out of git", bundle_add},
      {"update", "Make a pointer name the tensors that its bundle has now", bundle_update},
      {"remove", "Delete a bundle, or hand its tensors back to git", bundle_remove},
      {"commit", "Save changed data, and rewrite its pointers", bundle_commit},
      {"status", "List what is not committed, pushed or pulled", bundle_status},
      {"push", "Send data to the remotes", bundle_push},
      {"pull", "Fetch data, and check it", bundle_pull},
      {"gc", "List or delete the data that no commit names", bundle_gc},
  };
  return Menu{"twinproof bundle", "Verify an engine against hipDNN bundles, and keep their golden data.",
              "twinproof bundle verify integration-test-bundles --tier quick --engine cuda", commands}
      .choose(arguments);
}

}  // namespace twinproof::cli

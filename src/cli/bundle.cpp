// The commands of `twinproof bundle`.
#include "cli/bundle_flags.h"
#include "cli/menu.h"

namespace twinproof::cli {

int bundle_command(Arguments arguments) {
  const std::vector<Menu::Command> commands = {
      {"list", "Show the tests of a tree", bundle_list},
      {"lint", "Check a tree without running it", bundle_lint},
      {"verify", "Compare an engine with golden data or a reference", bundle_verify},
      {"generate", "Write golden data, the same bytes on every machine", bundle_generate},
  };
  return Menu{"twinproof bundle", "Verify an engine against hipDNN bundles, and keep their golden data.",
              "twinproof bundle verify integration-test-bundles --tier quick --engine cuda", commands}
      .choose(arguments);
}

}  // namespace twinproof::cli

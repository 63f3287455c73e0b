// The commands of `twinproof bundle`.
#include "cli/menu.h"

namespace twinproof::cli {

int bundle_command(Arguments arguments) {
  const std::vector<Menu::Command> commands = {};
  return Menu{"twinproof bundle", "Verify an engine against hipDNN bundles, and keep their golden data.",
              "twinproof bundle verify integration-test-bundles --tier quick --engine cuda", commands}
      .choose(arguments);
}

}  // namespace twinproof::cli

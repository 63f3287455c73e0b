#include "cli/common/menu.h"

#include <fmt/format.h>

#include "base/text.h"
#include "twinproof/error.h"

namespace twinproof::cli {

int Menu::choose(Arguments arguments) const {
  std::string usage = fmt::format("{}\n\nUsage: {} COMMAND [ARGUMENTS]\n\n", job, name);
  for (const Command& command : commands) usage += fmt::format("  {:<9} {}\n", command.name, command.job);
  usage += fmt::format(
      "\nEvery command has --help. Exit codes: 0 fine, 1 a check failed, 2 could not run.\n\nExample:\n  "
      "{}\n",
      example);
  if (arguments.size() < 2) {
    fmt::print(stderr, "{}", usage);
    return kCouldNotRun;
  }
  const std::string word = arguments[1];
  if (word == "--help" || word == "-h") {
    fmt::print("{}", usage);
    return kFine;
  }
  std::vector<std::string> names;
  for (const Command& command : commands) {
    if (command.name == word) return command.function(arguments.subspan(1));
    names.push_back(command.name);
  }
  throw Error(fmt::format("unknown command '{}'; {}", word, base::suggest(word, names)));
}

}  // namespace twinproof::cli

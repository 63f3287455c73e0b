#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/common/commands.h"

namespace twinproof::cli {

/// A command whose first argument names another.
struct Menu {
  struct Command {
    std::string name;
    const char* job;
    std::function<int(Arguments)> function;
  };

  const char* name;
  const char* job;
  const char* example;
  std::vector<Command> commands;

  /// Runs the command that is named, or prints the list.
  int choose(Arguments arguments) const;
};

}  // namespace twinproof::cli

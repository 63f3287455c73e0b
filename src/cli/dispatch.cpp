#include <fmt/format.h>

#include <cstdio>
#include <filesystem>
#include <functional>

#include "cli/commands.h"
#include "host/text.h"
#include "twinproof/error.h"
#include "twinproof/version.h"

namespace twinproof::cli {
namespace {

struct Command {
  std::string name;
  const char* job;
  std::function<int(Arguments)> function;
};

std::string usage(const std::vector<Command>& commands) {
  std::string text =
      "twinproof proves that an accelerated kernel gives the numbers of its reference, and times it.\n\n"
      "Usage: twinproof COMMAND [ARGUMENTS]\n\n";
  for (const Command& command : commands) text += fmt::format("  {:<9} {}\n", command.name, command.job);
  return text +
         "\nEvery command has --help. Exit codes: 0 fine, 1 a check failed, 2 could not run.\n\n"
         "Example:\n  twinproof run --builtin\n";
}

int dispatch(Arguments arguments, video::MetricTable metrics) {
  if (std::filesystem::path(arguments[0]).filename() == "vmaf") return score(arguments, metrics);
  const std::vector<Command> commands = {
      {"run", "Run a ledger of rows: compare twins with their references, and time them", run},
      {"init", "Write a starter ledger", init},
      {"check", "Validate a ledger, its tracker and its table of rows", check},
      {"compare", "Say whether two results agree, and where and why they do not", compare_command},
      {"devices", "Show each device, its use and who holds its lock", devices},
      {"lock", "Run a command under a device's lock", lock},
      {"parity", "Prove every built-in kernel identical to its reference, on every backend",
       [&](Arguments own) { return parity_command(own, metrics); }},
      {"score", "Video quality metrics, with the flags of vmaf",
       [&](Arguments own) { return score(own, metrics); }},
      {"models", "List the VMAF models, or fetch their files", models},
      {"fixture", "Write a synthetic pair of clips", fixture},
  };
  if (arguments.size() < 2) {
    fmt::print(stderr, "{}", usage(commands));
    return kCouldNotRun;
  }
  const std::string name = arguments[1];
  if (name == "--help" || name == "-h" || name == "--version") {
    fmt::print("{}", name == "--version" ? fmt::format("twinproof {}\n", kVersion) : usage(commands));
    return kFine;
  }
  std::vector<std::string> names;
  for (const Command& command : commands) {
    if (command.name == name) return command.function(arguments.subspan(1));
    names.push_back(command.name);
  }
  throw Error(fmt::format("unknown command '{}'; {}", name, host::suggest(name, names)));
}

}  // namespace

int main(Arguments arguments, video::MetricTable metrics) {
  try {
    const int code = dispatch(arguments, metrics);
    if (std::fflush(stdout) != 0) throw Error("could not write to standard output", errno);
    return code;
  } catch (const std::bad_alloc&) {
    std::fputs("out of memory\n", stderr);
  } catch (const std::exception& error) {
    // No prefix: scripts written for vmaf match the start of these messages.
    std::fprintf(stderr, "%s\n", error.what());
  }
  return kCouldNotRun;
}

}  // namespace twinproof::cli

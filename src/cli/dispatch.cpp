#include <fmt/format.h>

#include <cstdio>
#include <filesystem>

#include "cli/menu.h"
#include "twinproof/error.h"
#include "twinproof/version.h"

namespace twinproof::cli {
namespace {

int dispatch(Arguments arguments, video::MetricTable metrics) {
  if (std::filesystem::path(arguments[0]).filename() == "vmaf") return score(arguments, metrics);
  const std::vector<Menu::Command> commands = {
      {"run", "Run a ledger of rows: compare twins with their references, and time them", run},
      {"merge", "Join the result folders of a run's shards", merge},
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
      {"bundle", "Verify an engine against hipDNN bundles, and keep their golden data", bundle_command},
      {"fixture", "Write a synthetic pair of clips", fixture},
  };
  if (arguments.size() > 1 && std::string_view(arguments[1]) == "--version") {
    fmt::print("twinproof {}\n", kVersion);
    return kFine;
  }
  return Menu{"twinproof",
              "twinproof proves that an accelerated kernel gives the numbers of its reference, and times it.",
              "twinproof run --builtin", commands}
      .choose(arguments);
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

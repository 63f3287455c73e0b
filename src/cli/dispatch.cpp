#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <system_error>

#include "base/streams.h"
#include "cli/common/menu.h"
#include "cli/common/signals.h"
#include "twinproof/version.h"

namespace twinproof::cli {
namespace {

int dispatch(Arguments arguments, video::MetricTable metrics) {
  if (std::filesystem::path(arguments[0]).filename() == "vmaf") return score(arguments, metrics);
  const std::vector<Menu::Command> commands = {
      {"run", "Run a ledger of rows: compare twins with their references, and time them", run},
      {"prove", "Prove and time PyTorch twins that are not trusted, as KernelBench's are", prove_command},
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

/// NFS may report a failed write only when a descriptor of the file is closed.
void finish_output() {
  errno = 0;
  const int copy = std::fflush(stdout) == 0 && std::ferror(stdout) == 0 ? ::dup(STDOUT_FILENO) : -1;
  if (copy < 0 || ::close(copy) != 0)
    throw std::system_error(errno != 0 ? errno : EIO, std::generic_category());
}

bool is_broken_pipe(FILE* stream) {
  return std::ferror(stream) != 0 && base::has_lost_its_reader(::fileno(stream));
}

}  // namespace

int main(Arguments arguments, video::MetricTable metrics) {
  struct sigaction on_broken_pipe = {};
  ::sigaction(SIGPIPE, nullptr, &on_broken_pipe);
  std::string message;
  bool is_finishing = false;
  try {
    base::reserve_standard_streams();
    prepare_for_children();
    const int code = dispatch(arguments, metrics);
    is_finishing = true;
    finish_output();
    return code;
  } catch (const std::bad_alloc&) {
    message = "out of memory";
  } catch (const std::system_error& error) {
    // A command that ignores SIGPIPE until its reports are written then ends as any other does.
    if (is_broken_pipe(stdout) || is_broken_pipe(stderr)) {
      ::sigaction(SIGPIPE, &on_broken_pipe, nullptr);
      std::raise(SIGPIPE);
    }
    message = is_finishing || std::ferror(stdout) != 0
                  ? "could not write to standard output: " + error.code().message()
                  : error.what();
  } catch (const std::exception& error) {
    message = error.what();
  }
  // No prefix: scripts written for vmaf match the start of these messages.
  std::fprintf(stderr, "%s\n", message.c_str());
  return kCouldNotRun;
}

}  // namespace twinproof::cli

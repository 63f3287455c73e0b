#include <fmt/format.h>

#include <algorithm>

#include "cli/common/device_flags.h"
#include "cli/common/signals.h"
#include "devices/turns.h"
#include "twinproof/error.h"

namespace twinproof::cli {

int lock(Arguments arguments) {
  DeviceFlags flags;
  std::string device;
  std::optional<double> patience;
  Parser parser("lock",
                "Run the command after -- on a device, under its lock. The exit code is the command's.",
                "twinproof lock cuda:1 -- ./my_benchmark --size 4096");
  parser.text("DEVICE", "NAME", device, "cuda, cuda:1, sycl:level_zero:0, a ledger's backend, or NAME.lock");
  flags.declare(parser);
  parser.number("--lock-wait", "SECONDS", patience, "Give up after this long (never)");
  const auto dashes = std::ranges::find_if(arguments, [](std::string_view word) { return word == "--"; });
  if (!parser.parse({arguments.begin(), dashes})) return kFine;
  if (device.empty() || arguments.end() - dashes < 2) throw Error("usage: twinproof lock DEVICE -- COMMAND…");

  // A lock file's name needs no ledger, so a faulty one must not stand in its way.
  const devices::Choice found = devices::choose_named(
      device.ends_with(".lock") ? std::vector<devices::Rules>() : flags.rules(), device);
  if (found.lock.empty()) throw Error(fmt::format("the backend {} has no lock", device));
  base::Command command{{dashes + 1, arguments.end()}, found.pinned_environment()};
  command.environment["TWINPROOF_LOCK_DIR"] = flags.folder();
  // Every user can read the purpose, so it names the program without its arguments.
  const base::FileLock held = devices::wait_for_lock(
      flags.folder() / found.lock, patience ? std::optional(base::Seconds(*patience)) : std::nullopt,
      {std::filesystem::path(command.arguments[0]).filename(),
       [](const std::string& message) { fmt::print(stderr, "{}\n", message); }});
  const base::Ending ending = base::run_in_foreground(command, held, yield_to_foreground_command());
  if (ending.kind == base::Ending::Kind::kNotStarted)
    throw Error(command.arguments[0] + " " + ending.describe());
  return ending.kind == base::Ending::Kind::kSignalled ? 128 + ending.code : ending.code;
}

}  // namespace twinproof::cli

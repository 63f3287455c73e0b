#include <fmt/format.h>

#include "base/machine.h"
#include "base/text.h"
#include "cli/common/device_flags.h"
#include "devices/gpu_backends.h"
#include "kernels/gpu/module.h"
#include "kernels/video/simd/tiles.h"
#include "kit/ledger/plan/backends.h"
#include "kit/report/formats.h"
#include "twinproof/error.h"

namespace twinproof::cli {
namespace {

using Row = std::vector<std::string>;

Row row_of(const std::string& device, const std::string& name, const std::string& use,
           const std::filesystem::path& folder, const std::string& lock) {
  if (lock.empty()) return {device, name, use, "none", ""};
  return {device, name, use, lock, base::FileLock::holder(folder / lock).value_or("free")};
}

std::vector<Row> rows_of(const ledger::BackendTable& backend, const ledger::Plan& plan,
                         const std::filesystem::path& folder) {
  const devices::Choice found = devices::choose(ledger::rules_of(backend, plan.folder));
  std::vector<Row> rows;
  for (const devices::Device& device :
       devices::discover(backend.name).value_or(devices::Discovery{}).devices) {
    const bool is_chosen = found.device && found.device->id == device.id;
    rows.push_back(row_of(backend.name + ":" + device.id,
                          device.name + (device.visible ? "" : " (hidden from us)"), device.use().describe(),
                          folder, is_chosen ? found.lock : device.lock_name()));
  }
  if (!found.absent.empty()) {
    rows.push_back({backend.name, "absent: " + found.absent, "", "", ""});
  } else if (backend.name == "cpu") {
    const std::string name = fmt::format("{}, {}, {}", base::processor_name(),
                                         base::counted(base::core_count(), "core"), video::simd_target());
    rows.push_back(row_of("cpu", name, fmt::format("load {:.2f}", base::load_average()), folder, found.lock));
  } else if (rows.empty()) {
    rows.push_back(row_of(backend.name, "declared in " + plan.ledger, "", folder, found.lock));
  }
  return rows;
}

/// Nothing if the backend's module loads. No device is opened, since none is locked.
std::optional<std::string> module_fault(const std::string& backend) {
  try {
    gpu::Module::find(backend);
    return std::nullopt;
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace

int devices(Arguments arguments) {
  DeviceFlags flags;
  std::string module;
  Parser parser(
      "devices",
      "Show each device, what it is doing and who holds its lock; then which GPU modules are there.",
      "twinproof devices --lock-dir /var/lock/gpus");
  flags.declare(parser);
  parser.text("--module", "BACKEND", module,
              "Instead, exit 0 only if twinproof's own kernels are built for this backend");
  if (!parser.parse(arguments)) return kFine;
  if (!module.empty()) {
    const std::optional<std::string> fault = module_fault(module);
    if (fault) fmt::print("twinproof's {} module: {}\n", module, *fault);
    return fault ? kCheckFailed : kFine;
  }

  ledger::Plan plan = flags.plan();
  plan.backends.try_emplace("cpu", ledger::BackendTable{"cpu"});
  std::vector<Row> rows = {{"DEVICE", "NAME", "USE", "LOCK", "HELD BY"}};
  for (const auto& [name, backend] : plan.backends) {
    for (Row& row : rows_of(backend, plan, flags.folder())) {
      for (std::string& cell : row) cell = base::one_line(cell);
      rows.push_back(std::move(row));
    }
  }
  fmt::print("{}\n", report::columns(rows));
  for (const char* backend : devices::kGpuBackends)
    fmt::print("twinproof's {} module: {}\n", backend,
               base::one_line(module_fault(backend).value_or("built")));
  return kFine;
}

}  // namespace twinproof::cli

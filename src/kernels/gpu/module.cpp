#include "kernels/gpu/module.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "devices/gpu_backends.h"
#include "twinproof/error.h"

#include "twinproof/version.h"

namespace twinproof::gpu {
namespace fs = std::filesystem;
namespace {

base::SharedLibrary load(const fs::path& file) {
  try {
    return base::SharedLibrary(fs::absolute(file));
  } catch (const Error& error) {
    // The loader's reason starts with the name of the file that it failed on.
    const bool is_another = !std::string_view(error.what()).starts_with(fs::absolute(file).string());
    throw Error(
        fmt::format("{} ({})", is_another ? "a library is missing" : "it does not load", error.what()));
  }
}

}  // namespace

Module::Module(const fs::path& file)
    : backend_(file.stem().string().substr(file.stem().string().find('-') + 1)),
      library_(load(file)),
      table_(library_.function<const ModuleTable*()>("twinproof_module")()) {
  if (std::string_view(table_->version) != kVersion) {
    throw Error(fmt::format("{} belongs to twinproof {}, and this is {}; build both together", file.string(),
                            table_->version, kVersion));
  }
}

Module Module::find(std::string_view backend) {
  fs::path folder = base::module_folder();
  if (std::ranges::count(kForTests, backend) > 0) {
    folder = folder.parent_path() / "twinproof-test";
  } else if (!devices::is_gpu_backend(backend)) {
    throw Error(fmt::format(
        "unknown backend '{}'; {}", backend,
        base::suggest(std::string(backend), {devices::kGpuBackends.begin(), devices::kGpuBackends.end()})));
  }
  const fs::path file = folder / fmt::format("twinproof-{}.so", backend);
  if (!fs::exists(file)) throw Error(fmt::format("it was not built (no {})", file.string()));
  return Module(file);
}

std::optional<int> Module::find_index(const Identity& wanted) const {
  const std::vector<Identity> offered = table_->list_devices();
  for (const auto key : {&Identity::uuid, &Identity::pci, &Identity::selector}) {
    if (!(wanted.*key).empty() && std::ranges::count(offered, wanted.*key, key) == 1)
      return static_cast<int>(std::ranges::find(offered, wanted.*key, key) - offered.begin());
  }
  // ROCm's discovery has no address where the kernel's topology cannot be read.
  if (offered.size() == 1 && wanted.uuid.empty() && wanted.pci.empty() && offered[0].selector.empty())
    return 0;
  return std::nullopt;
}

int Module::index_of(const Identity& wanted) const {
  // Some versions of ROCm end the process when they meet a card that the module has no code for.
  const std::string built = table_->amd_architectures;
  const std::vector<std::string> targets = base::split(built, ',');
  const auto is_wanted = [&](const std::string& target) {
    return (target + ":").starts_with(wanted.name + ":");
  };
  if (!built.empty() && wanted.name.starts_with("gfx") && std::ranges::none_of(targets, is_wanted) &&
      built.find("generic") == std::string::npos && !base::environment("HSA_OVERRIDE_GFX_VERSION")) {
    throw Error(
        fmt::format("this build has code for {}, and the card is a {}; build with "
                    "-DTWINPROOF_HIP_ARCHITECTURES={}",
                    built, wanted.name, wanted.name));
  }
  if (const auto index = find_index(wanted)) return *index;
  const std::string& name = !wanted.uuid.empty()  ? wanted.uuid
                            : !wanted.pci.empty() ? wanted.pci
                                                  : wanted.selector;
  throw Error(
      fmt::format("the device {} is not among the {} that the {} runtime offers this process; run the "
                  "command under twinproof lock, which shows it that device alone",
                  name, table_->list_devices().size(), backend_));
}

std::unique_ptr<Device> Module::open_device(int index) const {
  auto device = table_->open_device(index);
  table_->check_arithmetic(*device);
  return device;
}

}  // namespace twinproof::gpu

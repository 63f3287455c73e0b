#pragma once

#include <array>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/shared_library.h"
#include "kernels/gpu/device.h"
#include "twinproof/error.h"

namespace twinproof::gpu {

/// What a module's `twinproof_module` function returns.
struct ModuleTable {
  const char* version;  // stays first, so that any program can refuse any module
  std::vector<Identity> (*list_devices)();
  std::unique_ptr<Device> (*open_device)(int index);
  void (*check_arithmetic)(Device&);
  const char* amd_architectures;  // with commas between them; empty in other modules
};

/// A device that is there, but computes wrongly.
class TWINPROOF_API WrongArithmetic : public Error {  // visible, since a module throws it
 public:
  using Error::Error;
};

/// One backend's runtime and kernels, loaded when first wanted, so that the program starts on any machine.
class Module {
 public:
  /// Throws if the file does not load or belongs to another version of twinproof.
  explicit Module(const std::filesystem::path& file);

  /// The module of `backend` in base::module_folder(). Throws if it was not built.
  static Module find(std::string_view backend);

  /// The emulators, which `find` takes from a test build.
  static constexpr std::array<std::string_view, 2> kForTests = {"emulated32", "emulated64"};

  /// Such as "cuda".
  const std::string& backend() const { return backend_; }

  /// The runtime's index of a device that was found by other means. Throws if it offers no such device.
  int index_of(const Identity& wanted) const;
  std::optional<int> find_index(const Identity& wanted) const;

  /// `index` is as in DeviceRef. Throws with the reason if there is no such device, and WrongArithmetic if it
  /// fails its trial.
  std::unique_ptr<Device> open_device(int index = 0) const;

  /// For the entry points of the kernel families.
  const base::SharedLibrary& library() const { return library_; }

 private:
  std::string backend_;
  base::SharedLibrary library_;
  const ModuleTable* table_;
};

}  // namespace twinproof::gpu

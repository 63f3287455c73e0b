// Finding a GPU and taking turns on it. A device is named "cuda", "hip" or "sycl" for the first that this
// process may use, or with its id from `twinproof devices`, such as "cuda:1".
#pragma once

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "twinproof/device_ref.h"
#include "twinproof/error.h"

namespace twinproof {

/// Nothing if the device is there. Throws Error for an unknown backend, and for an absent one that the
/// environment variable TWINPROOF_REQUIRE lists, so that a machine which should have it cannot skip in
/// silence.
[[nodiscard]] TWINPROOF_API std::optional<std::string> why_absent(const std::string& device);

/// The device as this process's runtime numbers it. That differs from its id when CUDA_VISIBLE_DEVICES or the
/// like is set, or when the cards differ in speed. Throws Error if it is absent, or if its module is.
[[nodiscard]] TWINPROOF_API DeviceRef find_device(const std::string& device);

/// The reverse of find_device: returns the name of the lock file of one of this process's devices, which
/// DeviceLock::acquire takes. Throws Error if the device or its module is absent.
[[nodiscard]] TWINPROOF_API std::string lock_name_of(const DeviceRef& device);

/// The exit code for a skipped test: CTest's SKIP_RETURN_CODE, and a ledger's.
constexpr int kSkipExitCode = 77;

/// Prints the reason and exits with kSkipExitCode if the device is absent. It is meant for the start of main,
/// and is inline because the library itself never exits.
inline void skip_without(const std::string& device) {
  if (const auto reason = why_absent(device)) {
    std::printf("skipped: %s\n", reason->c_str());
    std::exit(kSkipExitCode);  // NOLINT(concurrency-mt-unsafe)
  }
}

/// Holds one device's lock until destroyed. Excludes, and is excluded by, `twinproof run`, `twinproof lock`
/// and flock(1); in a command that one of the first two started under this lock, it is granted at once.
class TWINPROOF_API DeviceLock {
 public:
  struct Options {
    /// None waits for ever.
    std::optional<std::chrono::duration<double>> patience = {};
    /// Empty for TWINPROOF_LOCK_DIR, or the machine's folder, which is usually /run/lock/twinproof.
    std::filesystem::path folder = {};
    /// If this is set, it is asked about twenty times a second during the wait, and false gives up.
    std::function<bool()> keep_waiting = {};
  };

  /// `device` may also be a lock file's name, such as "fpga0.lock". Throws Error if the device is absent, or,
  /// naming the holder, once patience has run out.
  [[nodiscard]] static DeviceLock acquire(const std::string& device, const Options& options);
  [[nodiscard]] static DeviceLock acquire(const std::string& device);

  DeviceLock(DeviceLock&& other) noexcept;
  DeviceLock& operator=(DeviceLock&& other) noexcept;
  ~DeviceLock();

 private:
  struct State;
  explicit DeviceLock(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace twinproof

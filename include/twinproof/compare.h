// The comparison of `twinproof compare`, on memory and on files.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>

#include "twinproof/error.h"
#include "twinproof/rounding.h"
#include "twinproof/tensor.h"
#include "twinproof/tolerance.h"

namespace twinproof {

/// A result that is no closer than a decoy always fails. An audit also fails a tolerance that zeros, a
/// constant, a shift by one or a stale last row would pass.
enum class Audit : uint8_t { kOff, kOn };

class TWINPROOF_API Report {
 public:
  struct State;
  explicit Report(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  [[nodiscard]] bool passed() const;
  /// Values outside the tolerance. A failure may have none: another shape, say.
  [[nodiscard]] uint64_t rejected() const;

  /// What the command prints, what it prints with --json, and the page of --html.
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::string json() const;
  [[nodiscard]] std::string html() const;
  /// The outcome as a text that a test runner can carry between its processes, for twinproof/test_report.h.
  [[nodiscard]] std::string record() const;

 private:
  std::shared_ptr<const State> state_;
};

/// Keeps the devices that comparisons and proofs have used open, which saves milliseconds on each later one.
/// It is for one thread at a time.
class TWINPROOF_API OpenDevices {
 public:
  struct State;
  OpenDevices();
  OpenDevices(const OpenDevices&) = delete;
  OpenDevices& operator=(const OpenDevices&) = delete;
  ~OpenDevices();

  [[nodiscard]] State& state() const { return *state_; }

 private:
  std::unique_ptr<State> state_;
};

/// Throws Error for a view or a tolerance that makes no sense, such as a negative extent or bound, and if
/// both views are of the same elements. A view of a device's memory is read after the work so far on its
/// stream, or on the whole device if it names none; that throws if the backend's module is absent.
[[nodiscard]] TWINPROOF_API Report compare_tensors(const TensorView& expected, const TensorView& actual,
                                                   const Tolerance& tolerance = {},
                                                   Audit audit = Audit::kOff);

[[nodiscard]] TWINPROOF_API Report compare_tensors(const TensorView& expected, const TensorView& actual,
                                                   const Tolerance& tolerance, Audit audit,
                                                   OpenDevices& devices);

/// Needs no tolerance: `actual` passes if its error against `truth`, which was computed in fp64, is no more
/// than rounding explains. `expected` is the reference's result in the working types. It throws as
/// compare_tensors does, and if the truth is no finer than `expected`.
[[nodiscard]] TWINPROOF_API Report compare_with_truth(const TensorView& expected, const TensorView& actual,
                                                      const TensorView& truth, const Rounding& rounding = {});

/// Two files or folders of any format that says what it holds. Throws Error if one cannot be read, or if
/// the two are the same file.
[[nodiscard]] TWINPROOF_API Report compare_paths(const std::filesystem::path& expected,
                                                 const std::filesystem::path& actual,
                                                 const Tolerance& tolerance = {}, Audit audit = Audit::kOff);

}  // namespace twinproof

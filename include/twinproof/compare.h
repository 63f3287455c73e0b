// The comparison of `twinproof compare`, on memory and on files.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>

#include "twinproof/error.h"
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

 private:
  std::shared_ptr<const State> state_;
};

/// Throws Error for a view or a tolerance that makes no sense, such as a negative extent or bound, and if
/// both views are of the same elements. A view of a device's memory is read after the work so far on its
/// stream, or on the whole device if it names none; that throws if the backend's module is absent.
[[nodiscard]] TWINPROOF_API Report compare_tensors(const TensorView& expected, const TensorView& actual,
                                                   const Tolerance& tolerance = {},
                                                   Audit audit = Audit::kOff);

/// Two files or folders of any format that says what it holds. Throws Error if one cannot be read, or if
/// the two are the same file.
[[nodiscard]] TWINPROOF_API Report compare_paths(const std::filesystem::path& expected,
                                                 const std::filesystem::path& actual,
                                                 const Tolerance& tolerance = {}, Audit audit = Audit::kOff);

}  // namespace twinproof

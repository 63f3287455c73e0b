#pragma once

#include <stdexcept>
#include <string>
#include <system_error>

#include "twinproof/export.h"

namespace twinproof {

/// The one error type says what went wrong, where, and what to do next. The program exits 2 on it.
class TWINPROOF_API Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message) : std::runtime_error(message) {}

  /// The message is `what`, followed by the system's words for the errno value `code`.
  Error(const std::string& what, int code) : Error(what + ": " + std::generic_category().message(code)) {}
};

}  // namespace twinproof

// The log formats of `vmaf`.
#pragma once

#include <string>

#include "host/files.h"
#include "video/score.h"

namespace twinproof::video {

enum class LogFormat : uint8_t { kXml, kJson, kCsv, kSub };

/// How values are printed.
class Precision {
 public:
  /// libvmaf's: six decimals, or sixteen where six would hide a fraction altogether.
  Precision() = default;
  /// As --precision takes it: 1 to 17 significant digits, `max`, `full` or `legacy`.
  explicit Precision(std::string_view text);

  /// The summary lines never have the sixteen decimals.
  Precision for_summary() const;

  std::string operator()(double value) const;

 private:
  int significant_digits_ = 0;
  bool always_six_decimals_ = false;
};

void write_log(const ScoreResult& result, LogFormat format, const Precision& precision,
               host::AtomicFile& file);

}  // namespace twinproof::video

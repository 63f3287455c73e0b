#include <fmt/format.h>
#include <unistd.h>

#include "cli/video/score_flags.h"
#include "cli/video/score_progress.h"
#include "kernels/video/simd/tiles.h"
#include "twinproof/version.h"

namespace twinproof::cli {

int score(Arguments arguments, video::MetricTable metrics) {
  ScoreSettings s = read_score_flags(arguments);
  if (s.action == ScoreSettings::Action::kHelp) {
    fmt::print("{}", score_help(metrics));
    return kFine;
  }
  if (s.action == ScoreSettings::Action::kVersion) {
    fmt::print(stderr, "{}\n", kVersion);
    return kFine;
  }
  s.request.clips.as_libvmaf = std::filesystem::path(arguments[0]).filename() == "vmaf";
  video::forbid_instruction_sets(s.cpumask);
  const bool watched = ::isatty(STDERR_FILENO) != 0 && !s.quiet;
  if (watched) {
    fmt::print(stderr, "VMAF version {}\n", kVersion);
    s.request.watch = show_progress;
  }
  video::ScoreResult result;
  try {
    result = video::score(s.request, metrics);
  } catch (const video::Unsupported& refusal) {
    if (!s.skips_unsupported) throw;
    fmt::print(stderr, "{}\n", refusal.what());
    return kSkipped;
  }
  const bool has_log = !s.request.output.empty();
  if (!s.quiet) {
    for (const std::string& conversion : result.remarks.conversions) fmt::print(stderr, "{}\n", conversion);
  }
  for (const std::string& warning : result.remarks.warnings) fmt::print(stderr, "{}\n", warning);
  if (!has_log && s.request.plot.empty() && result.models.empty() && !s.quiet)
    fmt::print(stderr, "No scores are kept: give -o FILE\n");
  if (!has_log || watched) fmt::print(stderr, "{}", video::summary_lines(result, s.request.precision));
  return kFine;
}

}  // namespace twinproof::cli

#include <fmt/format.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/video/score_flags.h"
#include "cli/video/score_progress.h"
#include "kernels/video/simd/tiles.h"
#include "twinproof/version.h"

namespace twinproof::cli {
namespace {

/// Prints what a user should know of a result. `heading` comes before its scores.
int tell(const std::function<video::ScoreResult()>& score, const ScoreSettings& s, bool watched,
         const std::string& heading) {
  video::ScoreResult result;
  try {
    result = score();
  } catch (const video::Unsupported& refusal) {
    if (!s.skips_unsupported) throw;
    fmt::print(stderr, "{}\n", refusal.what());
    return kSkipped;
  }
  const bool has_log = !s.request.output.empty();
  if (!s.quiet) {
    for (const std::string& conversion : result.remarks.conversions) fmt::print(stderr, "{}\n", conversion);
  }
  if (watched || (!s.quiet && s.request.clips.decoding == video::Decoding::kGpu)) {
    for (const std::string& decoder : result.remarks.decoders) fmt::print(stderr, "{}\n", decoder);
  }
  for (const std::string& warning : result.remarks.warnings) fmt::print(stderr, "{}\n", warning);
  if (!has_log && s.request.plot.empty() && result.models.empty() && !s.quiet)
    fmt::print(stderr, "No scores are kept: give -o FILE\n");
  if (!has_log || watched)
    fmt::print(stderr, "{}{}", heading, video::summary_lines(result, s.request.precision));
  return kFine;
}

int tell_of_ladder(const ScoreSettings& s, video::MetricTable metrics, bool watched) {
  std::vector<std::future<video::ScoreResult>> results = video::score_ladder(ladder_of(s), metrics);
  int code = kFine;
  for (size_t i = 0; i < results.size(); ++i) {
    const std::string name = base::one_line(s.distorted[i]);
    try {
      const int own = tell([&] { return results[i].get(); }, s, watched, name + ":\n");
      if (code == kFine) code = own;
    } catch (const Error& error) {
      fmt::print(stderr, "{} is not scored: {}\n", name, error.what());
      code = kCouldNotRun;
    }
  }
  return code;
}

/// Each of CUDA's eight queues costs time to open and to close, which is most of a brief run.
void ask_for_one_queue() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): a process's first setenv frees nothing that a reader could hold
  ::setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", 0);
}

}  // namespace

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
  if (watched) fmt::print(stderr, "VMAF version {}\n", kVersion);
  // For vmaf, the last of a repeated flag counts.
  if (s.distorted.size() > 1 && !s.request.clips.as_libvmaf) return tell_of_ladder(s, metrics, watched);
  if (!s.request.clips.as_libvmaf) s.request = ladder_of(s).front();
  s.request.if_brief = ask_for_one_queue;
  if (watched) s.request.watch = show_progress;
  return tell([&] { return video::score(s.request, metrics); }, s, watched, "");
}

}  // namespace twinproof::cli

#include <fmt/format.h>
#include <unistd.h>

#include "cli/score_flags.h"
#include "cli/score_progress.h"
#include "host/streams.h"
#include "twinproof/version.h"
#include "video/plot.h"
#include "video/simd/tiles.h"

namespace twinproof::cli {
namespace {

video::ScoreResult score_with_progress(video::ScoreRequest request, video::MetricTable metrics) {
  fmt::print(stderr, "VMAF version {}\n", kVersion);
  std::optional<ScoreProgress> progress;
  request.started = [&](const video::ScoreStart& start) { progress.emplace(start); };
  request.progress = [&](int64_t done) { progress->update(done); };
  return video::score(request, metrics);
}

void print_summary(const std::vector<video::ModelSummary>& models, const video::Precision& number) {
  for (const video::ModelSummary& model : models)
    fmt::print(stderr, "{}: {}\n", model.label, number(model.mean));
  for (const video::ModelSummary& model : models) {
    if (!model.bootstrap) continue;
    const auto [bagging, stddev, low, high] = *model.bootstrap;
    fmt::print(stderr, "{}: {}, ci.p95: [{}, {}], stddev: {}\n", model.label, number(bagging), number(low),
               number(high), number(stddev));
  }
}

}  // namespace

int score(Arguments arguments, video::MetricTable metrics) {
  const ScoreSettings s = read_score_flags(arguments);
  if (s.action == ScoreSettings::Action::kHelp) {
    fmt::print("{}", score_help(metrics));
    return kFine;
  }
  if (s.action == ScoreSettings::Action::kVersion) {
    fmt::print(stderr, "{}\n", kVersion);
    return kFine;
  }
  video::forbid_instruction_sets(s.cpumask);
  std::optional<host::AtomicFile> log;
  std::optional<host::AtomicFile> plot;
  if (!s.output.empty()) log.emplace(s.output);
  if (!s.plot.empty()) plot.emplace(s.plot);

  const bool watched = ::isatty(STDERR_FILENO) != 0 && !s.quiet;
  video::ScoreResult result;
  try {
    result = watched ? score_with_progress(s.request, metrics) : video::score(s.request, metrics);
  } catch (const video::Unsupported& refusal) {
    if (!s.skips_unsupported) throw;
    fmt::print(stderr, "{}\n", refusal.what());
    return kSkipped;
  }
  const auto write_plot = [&] {
    plot->write(video::plot_page(result, s.request.clips));
    plot->commit();
  };
  // The log comes first, since a plot that cannot be written should not cost the results. But a pipe or a
  // stream comes after any file, since a reader that goes away ends the program.
  std::error_code absent;
  const bool is_plot_first =
      plot && (host::descriptor_named(s.output) || std::filesystem::is_fifo(s.output, absent));
  if (is_plot_first) write_plot();
  if (log) {
    video::write_log(result, s.format, s.precision, *log);
    log->commit();
  }
  if (plot && !is_plot_first) write_plot();
  for (const std::string& warning : result.warnings) fmt::print(stderr, "{}\n", warning);
  if (!log && !plot && result.models.empty() && !s.quiet)
    fmt::print(stderr, "No scores are kept: give -o FILE\n");
  if (!log || watched) print_summary(result.models, s.precision.for_summary());
  return kFine;
}

}  // namespace twinproof::cli

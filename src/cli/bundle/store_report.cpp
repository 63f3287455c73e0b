#include "cli/bundle/store_report.h"

#include <fmt/format.h>

#include "base/process.h"
#include "base/text.h"
#include "cli/common/commands.h"
#include "cli/common/status_line.h"

namespace twinproof::cli {
namespace {

using Kind = dvc::Remark::Kind;

constexpr size_t kMostFilesNamed = 24;

dvc::Report run_with_bar(dvc::CommandOptions options,
                         const std::function<dvc::Report(const dvc::CommandOptions&)>& command) {
  StatusLine status;
  options.on_progress = [&](const dvc::Progress& progress) {
    if (status.is_due()) status.show(transfer_line(progress, status.seconds()));
  };
  options.on_waiting = [](const std::string& holder) {
    fmt::print(stderr, "waiting for the repository's lock, held by {}\n", holder);
  };
  return command(options);
}

}  // namespace

std::string transfer_line(const dvc::Progress& progress, double seconds) {
  constexpr size_t kCells = 20;
  const double mebibytes = static_cast<double>(progress.bytes) / (1 << 20);
  return fmt::format("[{:.<{}}] {}/{}, {:.1f} MiB, {:.1f} MiB/s",
                     std::string(kCells * progress.done / std::max<size_t>(progress.total, 1), '#'), kCells,
                     progress.done, progress.total, mebibytes, mebibytes / seconds);
}

int run_and_report(dvc::CommandOptions options,
                   const std::function<dvc::Report(const dvc::CommandOptions&)>& command,
                   std::FILE* results) {
  const dvc::Report report = run_with_bar(std::move(options), command);
  const std::filesystem::path here = std::filesystem::current_path();
  for (const dvc::Remark& remark : report.remarks) {
    const std::string place = remark.path.empty() ? "" : remark.path.lexically_relative(here).string() + ": ";
    fmt::print(remark.kind == Kind::kError ? stderr : results, "{}\n", base::one_line(place + remark.text));
  }
  const size_t errors = report.count(Kind::kError);
  fmt::print(results, "{}{}\n", base::one_line(report.summary),
             report.is_clean() ? "" : "; " + base::counted(errors + report.count(Kind::kFinding), "problem"));
  const auto command_on = [&](std::vector<std::string> words,
                              const std::vector<std::filesystem::path>& files) {
    for (const std::filesystem::path& file : files) words.push_back(file.lexically_relative(here));
    return base::shell_words(words);
  };
  if (!report.to_untrack.empty())
    fmt::print(results, "To take out of git: {}\n",
               command_on({"git", "--literal-pathspecs", "rm", "-q", "--cached", "--"}, report.to_untrack));
  if (report.to_commit.size() > kMostFilesNamed) {
    fmt::print(results, "To commit: {} files, which `git status` lists\n", report.to_commit.size());
  } else if (!report.to_commit.empty()) {
    fmt::print(results, "To commit: {}\n", command_on({"git", "add", "--"}, report.to_commit));
  }
  return errors > 0 ? kCouldNotRun : report.is_clean() ? kFine : kCheckFailed;
}

}  // namespace twinproof::cli

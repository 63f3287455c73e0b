#include "kit/run/shards/merge.h"

#include <fmt/format.h>
#include <unistd.h>

#include "cli/common/parser.h"
#include "cli/common/status_line.h"
#include "kit/bundle/verify/verify.h"
#include "kit/report/formats.h"
#include "kit/report/result_folder.h"
#include "twinproof/error.h"

namespace twinproof::cli {

int merge(Arguments arguments) {
  std::vector<std::string> names;
  std::string out;
  Parser parser("merge",
                "Join the result folders of every --shard of one run, and exit as that run would have.",
                "twinproof merge shard-1 shard-2 shard-3 --out results");
  parser.rest("FOLDER", "DIR", names, "A shard's result folder");
  parser.text("--out", "DIR", out, "The result folder to write");
  if (!parser.parse(arguments)) return kFine;
  if (out.empty()) throw Error("give --out, the result folder to write; see twinproof merge --help");

  const run::Shards shards({names.begin(), names.end()});
  const std::filesystem::path target = path_from_caller(out);
  shards.check_apart_from(target);
  report::RunResult run = shards.whole();
  const bool is_of_bundles = !run.host.bundles.empty();
  if (is_of_bundles) bundle::conclude(run);
  std::vector<std::string> command = {base::program_path()};
  command.insert(command.end(), arguments.begin(), arguments.end());
  run.host.command = base::shell_words(command);

  const report::ResultFolder folder(target);
  shards.copy_entry_folders(target);
  report::write_reports(run, target);
  fmt::print(stderr, "Reports and logs: {}\n\n", target.string());
  fmt::print("{}", report::terminal(run, wants_colour(STDOUT_FILENO)));
  return is_of_bundles ? bundle::exit_code_of(run) : run.exit_code();
}

}  // namespace twinproof::cli

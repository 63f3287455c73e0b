#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "cli/cluster_flags.h"
#include "cli/run_cluster.h"
#include "host/machine.h"
#include "host/text.h"
#include "report/formats.h"
#include "retest/identity.h"
#include "retest/listing.h"
#include "twinproof/error.h"

namespace twinproof::cli {
namespace fs = std::filesystem;
namespace {

using retest::Words;

struct Flags {
  std::string ledger;
  bool builtin = false;
  Words backends, rows, builds, other_builds, required;
  std::string baseline, out, lock_folder, sycl_selector;
  bool list = false, dry_run = false, no_timing = false, no_skips = false, resume = false;
  int repetitions = 3;
  int threads = std::min(host::core_count(), 16);
  int cuda_device = -1;
  int hip_device = -1;
  std::optional<double> lock_wait, precision, budget;
  std::map<std::string, Words> variables;
  ClusterFlags cluster;
};

void declare(Parser& parser, Flags& f) {
  parser.text("LEDGER", "FILE", f.ledger, "Default: ./twinproof.toml. Each of its [vars] is a flag too");
  parser.flag("--builtin", f.builtin,
              "The ledger of twinproof's own kernels; --ref and --dis give it your clips");
  parser.texts("--backend", "NAME", f.backends, "Only this backend; may be repeated");
  parser.texts("--only", "ROW", f.rows, "Only this row, by id or glob; may be repeated");
  parser.texts("--require", "BACKEND", f.required, "A SKIP on this backend is an ERROR; may be repeated");
  parser.flag("--no-skips", f.no_skips, "Any SKIP is an ERROR, and so is a PASS with a skipped step");
  parser.texts("--build-dir", "[BACKEND=]DIR", f.builds,
               "What {build} stands for (build, beside the ledger)");
  parser.text("--out", "DIR", f.out, "The result folder (<build>/retest/<UTC time>-<commit>)");
  parser.text("--baseline", "DIR", f.baseline, "An earlier result folder to compare outputs and times with");
  parser.texts("--other-build", "[BACKEND=]DIR", f.other_builds,
               "Time this build too, interleaved, and judge ours against it");
  parser.flag("--resume", f.resume, "Keep the results in --out (or the newest folder) that still hold");
  parser.flag("--list", f.list, "Show the entries");
  parser.flag("--dry-run", f.dry_run, "Show the commands");
  parser.flag("--no-timing", f.no_timing, "Leave out the timing steps");
  parser.whole("--reps", f.repetitions, 1, 10'000, "Repetitions of each timing");
  parser.number("--timing-precision", "PERCENT", f.precision,
                "Repeat on until each time is known within this");
  parser.number("--timing-budget", "SECONDS", f.budget, "The most that one step spends on reaching it (60)");
  parser.whole("--threads", f.threads, 1, 1024, "What {threads} stands for");
  parser.whole("--cuda-device", f.cuda_device, 0, 1023, "As nvidia-smi numbers it");
  parser.whole("--hip-device", f.hip_device, 0, 1023, "As `twinproof devices` numbers it");
  parser.text("--sycl-selector", "SEL", f.sycl_selector, "Such as level_zero:0");
  parser.text("--lock-dir", "DIR", f.lock_folder, "Where the lock files are (~/.cache/twinproof/locks)");
  parser.number("--lock-wait", "SECONDS", f.lock_wait,
                "Give up on a lock that others hold for longer (never)");
  f.cluster.declare(parser, "one an entry");
}

/// The ledger must be read before the flags can be, since it declares some of them; those all take a value.
std::optional<retest::Ledger> find_ledger(const Parser& parser, Arguments arguments) {
  std::string file;
  bool builtin = false;
  bool help = false;
  for (size_t i = 1; i < arguments.size(); ++i) {
    const std::string word = arguments[i];
    builtin = builtin || word == "--builtin";
    help = help || word == "--help" || word == "-h";
    if (!word.starts_with('-') && file.empty()) file = word;
    if (word.starts_with("--") && word != "--" && word.find('=') == std::string::npos &&
        (!parser.has(word) || parser.takes_value(word)))
      ++i;
  }
  if (builtin && !file.empty()) throw Error(fmt::format("give either --builtin or the ledger '{}'", file));
  if (builtin) return retest::Ledger::builtin();
  if (!file.empty() || fs::exists("twinproof.toml"))
    return retest::Ledger::load(file.empty() ? "twinproof.toml" : file);
  if (help) return std::nullopt;
  throw Error(
      "there is no twinproof.toml here; name a ledger, write one with twinproof init, or give --builtin");
}

std::string flag_of(std::string variable) {
  std::ranges::replace(variable, '_', '-');
  return "--" + variable;
}

/// Our own flags win, so that a new one cannot break a ledger; --var- always reaches a variable.
void declare_variables(Parser& parser, const retest::Ledger& ledger, Flags& f) {
  for (const auto& [name, variable] : ledger.variables()) {
    const std::string plain = flag_of(name);
    const std::string prefixed = flag_of("var_" + name);
    if (parser.has(prefixed)) {
      throw Error(fmt::format("{}: '{}' and another of its [vars] would both be the flag {}; rename one",
                              ledger.name(), name, prefixed));
    }
    const bool is_free = !plain.starts_with("---") && !parser.has(plain);
    parser.texts(is_free ? plain + "," + prefixed : prefixed, "VALUE", f.variables[name],
                 host::one_line(fmt::format("Ledger variable ({})", fmt::join(variable.words, " "))));
  }
}

/// Commands run in the ledger's folder, so a value that is a path from the caller's is made absolute.
std::string as_seen_from_ledger(const std::string& name, const std::string& value,
                                const retest::Ledger& ledger) {
  const std::string kind = name.substr(name.find_last_of("_-") + 1);
  std::error_code ignored;
  const bool is_path = kind == "dir" || kind == "file" || kind == "path" ||
                       (value.find_first_of("./") != std::string::npos && fs::exists(value, ignored));
  return is_path && !fs::equivalent(ledger.folder(), ".", ignored) ? path_from_caller(value).string() : value;
}

std::map<std::string, fs::path> by_backend(const Words& values, const Words& backends, const char* flag) {
  std::map<std::string, fs::path> folders;
  for (const std::string& value : values) {
    const std::string name = value.substr(0, value.find('='));
    const bool is_named = std::ranges::count(backends, name) > 0 && name != value;
    if (!is_named && name != value && name.find('/') == std::string::npos && !fs::exists(value)) {
      throw Error(fmt::format("{} {}: there is no backend '{}'; {}", flag, value, name,
                              host::suggest(name, backends)));
    }
    const fs::path& folder = folders[is_named ? name : ""] =
        path_from_caller(is_named ? value.substr(name.size() + 1) : value);
    if (folder.empty()) throw Error(fmt::format("{} needs a folder", flag));
  }
  return folders;
}

fs::path default_out(const fs::path& parent, const retest::Ledger& ledger, const Flags& f) {
  if (f.resume) {
    fs::path newest;
    std::error_code none_yet;
    for (const fs::directory_entry& folder : fs::directory_iterator(parent, none_yet)) {
      if (fs::exists(folder.path() / ".lock") && std::isdigit(folder.path().filename().c_str()[0]) != 0)
        newest = std::max(newest, folder.path());
    }
    if (newest.empty())
      throw Error(fmt::format("--resume finds no earlier run in {}; name one with --out", parent.string()));
    return newest;
  }
  const std::string name = report::ResultFolder::name_for(ledger.folder());
  return f.dry_run ? parent / name : report::ResultFolder::make(parent, name);
}

retest::PlanSettings plan_settings(const Flags& f, const retest::Ledger& ledger) {
  retest::PlanSettings settings{.only_rows = f.rows,
                                .only_backends = f.backends,
                                .threads = std::to_string(f.threads),
                                .timing = !f.no_timing};
  for (const auto& [name, declared] : ledger.variables()) {
    Words values = f.variables.at(name);
    if (values.empty()) continue;
    for (std::string& value : values) value = as_seen_from_ledger(name, value, ledger);
    settings.variables[name] = {declared.is_list ? values : Words{values.back()}, declared.is_list, true};
  }
  settings.builds = by_backend(f.builds, ledger.backend_names(), "--build-dir");
  settings.job = f.cluster.job;
  if (!f.out.empty()) settings.out = path_from_caller(f.out);
  return settings;
}

retest::RunSettings run_settings(const Flags& f, const retest::Ledger& ledger, Arguments arguments) {
  retest::RunSettings settings{.required = f.required,
                               .no_skips = f.no_skips,
                               .baseline = path_from_caller(f.baseline),
                               .resume = f.resume && f.cluster.job.empty()};
  settings.locks.folder = f.cluster.lock_folder(f.lock_folder);
  if (f.lock_wait) settings.locks.patience = host::Seconds(*f.lock_wait);
  if (f.budget && !f.precision) throw Error("--timing-budget needs --timing-precision");
  settings.timing = {f.repetitions, f.precision ? std::optional(*f.precision / 100) : std::nullopt,
                     host::Seconds(f.budget.value_or(60))};
  if (f.cuda_device >= 0) settings.device_ids["cuda"] = std::to_string(f.cuda_device);
  if (f.hip_device >= 0) settings.device_ids["hip"] = std::to_string(f.hip_device);
  if (!f.sycl_selector.empty()) settings.device_ids["sycl"] = f.sycl_selector;
  settings.other_builds = by_backend(f.other_builds, ledger.backend_names(), "--other-build");
  settings.command = {host::program_path()};
  settings.command.insert(settings.command.end(), arguments.begin(), arguments.end());
  settings.replay = without_flags(settings.command, {"--only", "--backend", "--out", "--require"});
  return settings;
}

void check_selection(const retest::Plan& plan, const Flags& f) {
  if (plan.entries.empty()) throw Error(plan.ledger + ": no entry is selected, so nothing could be proved");
  for (const std::string& backend : f.required) {
    if (std::ranges::count(plan.entries, backend, &retest::Entry::backend) == 0) {
      throw Error(fmt::format("--require {0}: no selected entry runs on {0}", backend));
    }
  }
}

}  // namespace

int run(Arguments arguments) {
  Flags f;
  Parser parser(
      "run", "Run a ledger: compare each twin with its reference under its device's lock, and time it.",
      "twinproof run --backend cuda --require cuda --baseline build/retest/20261224T101500Z-1a2b3c4d5");
  declare(parser, f);
  const std::optional<retest::Ledger> ledger = find_ledger(parser, arguments);
  if (ledger) declare_variables(parser, *ledger, f);
  if (!parser.parse(arguments) || !ledger) return kFine;

  f.cluster.check(f.cuda_device >= 0        ? "--cuda-device"
                  : f.hip_device >= 0       ? "--hip-device"
                  : f.sycl_selector.empty() ? ""
                                            : "--sycl-selector");
  const bool is_job = !f.cluster.job.empty();
  if (is_job) f.out = cluster::JobFolder(f.cluster.job).out();

  retest::PlanSettings planning = plan_settings(f, *ledger);
  retest::RunSettings settings = run_settings(f, *ledger, arguments);
  retest::Plan plan = retest::make_plan(*ledger, planning);
  check_selection(plan, f);
  const std::string fingerprint =
      f.cluster.divides() ? retest::fingerprint_of(*ledger, planning, settings) : "";
  const Portion portion = f.cluster.portion_of(work_of(plan, fingerprint));
  settings.shard = portion.shard;
  plan.entries = cluster::pick(plan.entries, portion.places);
  if (f.list) {
    fmt::print("{}", retest::list_entries(plan));
    return kFine;
  }
  if (f.out.empty()) {
    planning.out = default_out(planning.build_of("", *ledger) / "retest", *ledger, f);
    plan = retest::make_plan(*ledger, planning);
    plan.entries = cluster::pick(plan.entries, portion.places);
  }

  report::RunResult result;
  if (f.dry_run) {
    fmt::print("{}", retest::list_commands(plan));
    result = retest::dry_run(plan, settings);
    // Only where asked for, and never over the reports of a real run.
    if (!f.out.empty() && !fs::exists(plan.out / ".lock")) report::write_reports(result, plan.out);
  } else {
    std::signal(SIGPIPE, SIG_IGN);  // a reader of our progress that goes away must not cost the reports
    Progress progress(plan.entries.size());
    result = f.cluster.submits() ? run_on_slurm(plan, settings, fingerprint, f.cluster, progress)
                                 : retest::run_plan(plan, settings, progress);
    fmt::print(stderr, "Reports and logs: {}\n\n", plan.out.string());
  }
  fmt::print("{}", report::terminal(result, wants_colour(STDOUT_FILENO)));
  return is_job ? kFine : result.exit_code();  // to Slurm, a job that leaves its result has worked
}

}  // namespace twinproof::cli

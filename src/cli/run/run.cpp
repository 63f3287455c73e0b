#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.h"
#include "cli/common/device_flags.h"
#include "cli/common/status_line.h"
#include "cli/common/suite_flags.h"
#include "kit/ledger/ledger_suite.h"
#include "kit/ledger/plan/listing.h"
#include "kit/report/formats.h"
#include "kit/run/shards/shard.h"
#include "twinproof/error.h"

namespace twinproof::cli {
namespace fs = std::filesystem;
namespace {

struct Flags {
  std::string ledger;
  bool builtin = false;
  Words backends, rows, builds, other_builds, required;
  std::string baseline, sycl_selector;
  bool list = false, dry_run = false, no_timing = false;
  int repetitions = 3;
  int threads = ledger::default_threads();
  int cuda_device = -1;
  int hip_device = -1;
  std::optional<double> precision, budget;
  std::map<std::string, Words> variables;
  DeviceFlags locks;
  SuiteFlags suite;
};

void declare(Parser& parser, Flags& f) {
  parser.text("LEDGER", "FILE", f.ledger, "Default: ./twinproof.toml. Each of its [vars] is a flag too");
  parser.flag("--builtin", f.builtin,
              "The ledger of twinproof's own kernels; --ref and --dis give it your clips");
  parser.texts("--backend", "NAME", f.backends, "Only this backend; may be repeated");
  parser.texts("--only", "ROW", f.rows, "Only this row, by id or glob; may be repeated");
  parser.texts("--require", "BACKEND", f.required, "A SKIP on this backend is an ERROR; may be repeated");
  parser.texts("--build-dir", "[BACKEND=]DIR", f.builds,
               "What {build} stands for (build, beside the ledger)");
  parser.text("--baseline", "DIR", f.baseline, "An earlier result folder to compare outputs and times with");
  parser.texts("--other-build", "[BACKEND=]DIR", f.other_builds,
               "Time this build too, interleaved, and judge ours against it");
  parser.flag("--list", f.list, "Show the entries");
  parser.flag("--dry-run", f.dry_run, "Show the commands");
  parser.flag("--no-timing", f.no_timing, "Leave out the timing steps");
  parser.whole("--reps", f.repetitions, 1, 10'000, "Repetitions of each timing");
  parser.number("--timing-precision", "PERCENT", f.precision,
                "Repeat on until each time is known within this");
  parser.number("--timing-budget", "SECONDS", f.budget,
                "The most that one step spends on that, or on deciding max_slowdown (60)");
  parser.whole("--threads", f.threads, 1, 1024, "What {threads} stands for");
  parser.whole("--cuda-device", f.cuda_device, 0, 1023, "As nvidia-smi numbers it");
  parser.whole("--hip-device", f.hip_device, 0, 1023, "As `twinproof devices` numbers it");
  parser.text("--sycl-selector", "SEL", f.sycl_selector, "Such as level_zero:0");
  parser.text("--lock-dir", "DIR", f.locks.lock_folder, "Where the lock files are (/run/lock/twinproof)");
  f.locks.declare_patience(parser);
  f.suite.declare(parser, "<build>/retest/<UTC time>-<commit>", "one an entry");
}

/// The ledger must be read before the flags can be, since it declares some of them; those all take a value.
std::optional<ledger::Ledger> find_ledger(const Parser& parser, Arguments arguments) {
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
  if (builtin) return ledger::Ledger::builtin();
  if (!file.empty() || fs::exists("twinproof.toml"))
    return ledger::Ledger::load(file.empty() ? "twinproof.toml" : file);
  if (help) return std::nullopt;
  throw Error(
      "there is no twinproof.toml here; name a ledger, write one with twinproof init, or give --builtin");
}

std::string flag_of(std::string variable) {
  std::ranges::replace(variable, '_', '-');
  return "--" + variable;
}

/// Our own flags win, so that a new one cannot break a ledger; --var- always reaches a variable.
void declare_variables(Parser& parser, const ledger::Ledger& ledger, Flags& f) {
  for (const auto& [name, variable] : ledger.variables()) {
    const std::string plain = flag_of(name);
    const std::string prefixed = flag_of("var_" + name);
    if (parser.has(prefixed)) {
      throw Error(fmt::format("{}: '{}' and another of its [vars] would both be the flag {}; rename one",
                              ledger.name(), name, prefixed));
    }
    const bool is_free = !plain.starts_with("---") && !parser.has(plain);
    base::Secrets secrets;
    for (const std::string& word : variable.words) secrets.add(name, word);
    parser.texts(
        is_free ? plain + "," + prefixed : prefixed, "VALUE", f.variables[name],
        base::one_line(secrets.mask(fmt::format("Ledger variable ({})", fmt::join(variable.words, " ")))));
  }
}

/// Commands run in the ledger's folder, so a value that is a path from the caller's is made absolute.
std::string as_seen_from_ledger(const std::string& name, const std::string& value,
                                const ledger::Ledger& ledger) {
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
                              base::suggest(name, backends)));
    }
    const fs::path& folder = folders[is_named ? name : ""] =
        path_from_caller(is_named ? value.substr(name.size() + 1) : value);
    if (folder.empty()) throw Error(fmt::format("{} needs a folder", flag));
  }
  return folders;
}

ledger::PlanSettings plan_settings(const Flags& f, const ledger::Ledger& ledger) {
  ledger::PlanSettings settings{.only_rows = f.rows,
                                .only_backends = f.backends,
                                .threads = std::to_string(f.threads),
                                .timing = !f.no_timing,
                                .repetitions = f.repetitions};
  for (const auto& [name, declared] : ledger.variables()) {
    Words values = f.variables.at(name);
    if (values.empty()) continue;
    for (std::string& value : values) value = as_seen_from_ledger(name, value, ledger);
    settings.variables[name] = {declared.is_list ? values : Words{values.back()}, declared.is_list, true};
  }
  settings.builds = by_backend(f.builds, ledger.backend_names(), "--build-dir");
  return settings;
}

ledger::RunSettings run_settings(const Flags& f, const ledger::Ledger& ledger) {
  ledger::RunSettings settings{.lock_folder = f.locks.folder(), .baseline = path_from_caller(f.baseline)};
  settings.timing = {f.repetitions, f.precision ? std::optional(*f.precision / 100) : std::nullopt,
                     base::Seconds(f.budget.value_or(60))};
  if (f.cuda_device >= 0) settings.device_ids["cuda"] = std::to_string(f.cuda_device);
  if (f.hip_device >= 0) settings.device_ids["hip"] = std::to_string(f.hip_device);
  if (!f.sycl_selector.empty()) settings.device_ids["sycl"] = f.sycl_selector;
  settings.other_builds = by_backend(f.other_builds, ledger.backend_names(), "--other-build");
  return settings;
}

}  // namespace

int run(Arguments arguments) {
  Flags f;
  Parser parser(
      "run", "Run a ledger: compare each twin with its reference under its device's lock, and time it.",
      "twinproof run --backend cuda --require cuda --baseline build/retest/20261224T101500Z-1a2b3c4d5");
  declare(parser, f);
  const std::optional<ledger::Ledger> ledger = find_ledger(parser, arguments);
  if (ledger) declare_variables(parser, *ledger, f);
  if (!parser.parse(arguments) || !ledger) return kFine;

  f.suite.check(f.cuda_device >= 0        ? "--cuda-device"
                : f.hip_device >= 0       ? "--hip-device"
                : f.sycl_selector.empty() ? ""
                                          : "--sycl-selector");
  run::Options options = f.suite.options({"run"}, arguments, {"--only", "--backend", "--require"});
  const ledger::RunSettings settings = run_settings(f, *ledger);
  options.locks = f.locks.locks();
  options.required = f.required;

  ledger::PlanSettings planning = plan_settings(f, *ledger);
  planning.job = options.job;
  if (!options.out.empty()) planning.out = options.out;
  std::optional<ledger::LedgerSuite> suite(std::in_place, *ledger, planning, settings);
  std::set<std::string> used;
  for (const ledger::Entry& entry : suite->plan().entries) used.insert(entry.backend);
  for (const std::string& backend : f.required) {
    if (!used.contains(backend))
      throw Error(fmt::format("--require {0}: no selected entry runs on {0}", backend));
  }
  if (f.suite.submits())
    options.slurm =
        f.suite.slurm_options(suite->plan(), {used.begin(), used.end()}, suite->plan().entries.size());
  const run::Portion portion = portion_of(*suite, options);
  const auto share = [&] {
    ledger::Plan plan = suite->plan();
    plan.entries = run::pick(plan.entries, portion.places);
    return plan;
  };
  if (f.list) {
    fmt::print("{}", ledger::list_entries(share()));
    return kFine;
  }
  if (options.out.empty()) {  // It is made only now that the ledger and the flags are known to be sound.
    const fs::path parent = planning.build_of("", *ledger) / "retest";
    planning.out = options.out = f.dry_run ? parent / report::ResultFolder::name_for(ledger->folder())
                                           : f.suite.default_out(parent, ledger->folder());
    suite.emplace(*ledger, planning, settings);
  }
  if (!f.dry_run) return f.suite.exit_code(run_and_print(*suite, portion, options).exit_code());
  const report::RunResult result = dry_run(*suite, portion, options);
  if (!f.suite.out.empty()) report::write_reports(result, options.out);
  fmt::print("{}{}", ledger::list_commands(share()), report::terminal(result, wants_colour(STDOUT_FILENO)));
  return kFine;
}

}  // namespace twinproof::cli

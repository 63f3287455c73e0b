#include "kit/tasks/task_suite.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "base/json.h"
#include "base/machine.h"
#include "base/text.h"
#include "kit/report/entry_folder.h"
#include "kit/report/formats.h"
#include "kit/report/own_files.h"
#include "twinproof/error.h"

namespace twinproof::tasks {
namespace fs = std::filesystem;
namespace {

using base::Json;
using report::Verdict;

/// Python puts the working folder first on its path, where a twin's file could pass for a library.
constexpr const char* kStartOfTheJudge =
    "import sys; del sys.path[0]; from twinproof.judge import main; main()";
/// Beyond the twin's own limit, the judge may take so many seconds for the reference.
constexpr double kJudgesTime = 1800;

uint64_t secret_seed() {
  std::random_device source;
  return (uint64_t{source()} << 32 | source()) >> 1;
}

std::string last_line_of(const std::string& text) {
  return base::split(base::trim(text), '\n').back().substr(0, 300);
}

}  // namespace

TaskSuite::TaskSuite(std::vector<Pair> pairs, Settings settings, std::vector<devices::Rules> rules)
    : pairs_(std::move(pairs)),
      settings_(std::move(settings)),
      rules_(std::move(rules)),
      backend_(settings_.device.substr(0, settings_.device.find(':'))) {
  outline_.root = outline_.home = fs::current_path();
  outline_.ledger = "twins that are not trusted";
  std::set<fs::path> folders;
  for (const Pair& pair : pairs_) {
    outline_.entries.push_back({pair.name, "judged by " + pair.task.filename().string(), backend_,
                                report::file_name(pair.name) + "/" + backend_});
    folders.insert({pair.task.parent_path(), pair.twin.parent_path()});
  }
  for (const fs::path& folder : folders) {
    const auto holds_it = [&](const fs::path& root) { return base::is_within(folder, root); };
    if (settings_.watches_folders && std::ranges::none_of(outline_.workspace, holds_it))
      outline_.workspace.push_back(folder);
  }
}

std::string TaskSuite::options_text() const {
  return fmt::format("{} {} {} {} [{}] [{}] [{}] [{}] {} {}", backend_, settings_.timeout, settings_.memory,
                     settings_.seed ? std::to_string(*settings_.seed) : "secret", settings_.precision,
                     base::shell_words(settings_.fixed), base::shell_words(settings_.mutates),
                     base::shell_words(settings_.without), settings_.is_timed, settings_.is_cold);
}

std::string TaskSuite::fingerprint() const {
  run::Words parts = {options_text()};
  for (const Pair& pair : pairs_) {
    parts.insert(parts.end(), {pair.name, base::hash_text(base::read_file(pair.task)),
                               base::hash_text(base::read_file(pair.twin))});
  }
  return base::hash_text(base::shell_words(parts));
}

std::string TaskSuite::recipe_of(size_t place, run::Provenance& provenance) {
  std::string recipe =
      base::shell_words({options_text(), settings_.python, pairs_[place].task, pairs_[place].twin});
  for (const run::Input& input : provenance.own_code()) recipe += input.hash;
  return base::hash_text(recipe);
}

run::Words TaskSuite::selection_of(const report::EntryResult& entry) const {
  run::Words words = {"--only=" + entry.row};
  if (seeds_.contains(entry.row)) words.push_back(fmt::format("--seed={}", seeds_.at(entry.row)));
  return words;
}

std::map<std::string, report::BackendRecord> TaskSuite::open(const run::Context& context,
                                                             const std::vector<size_t>& places) {
  context_ = &context;
  choice_ = backend_ == "cpu" ? devices::Choice{.lock = "cpu.lock"}
                              : devices::choose_named(rules_, settings_.device);
  // A twin may write to any file, so each is noted before the first twin runs.
  for (const size_t place : places) {
    for (const fs::path& file : {pairs_[place].task, pairs_[place].twin})
      context.code.saw(context.provenance.input_at(file, {}), backend_, outline_.entries[place].folder);
  }
  return {{backend_, {.device = run::record_of(choice_), .engine = settings_.python}}};
}

void TaskSuite::judge(const Pair& pair, run::EntryLog& log, report::EntryResult& result) {
  if (!judge_) {
    base::Environment environment = choice_.pinned_environment();
    environment["OMP_WAIT_POLICY"] =
        "passive";  // One side's idle threads must not spin while the other is timed.
    judge_.emplace(base::Command{{settings_.python, "-c", kStartOfTheJudge}, environment});
  }
  const base::TemporaryFolder scratch(context_->scratch);
  const Json request = {{"task", pair.task},
                        {"twin", pair.twin},
                        {"device", backend_ == "cpu" ? "cpu" : "cuda"},  // PyTorch calls HIP so too.
                        {"scratch", scratch.path()},
                        {"seed", seeds_[pair.name] = settings_.seed.value_or(secret_seed())},
                        {"timeout", settings_.timeout},
                        {"host_memory", settings_.memory > 0 ? settings_.memory : base::memory_bytes() / 2},
                        {"device_memory", settings_.memory},
                        {"precision", settings_.precision},
                        {"fixed", settings_.fixed},
                        {"mutates", settings_.mutates},
                        {"without", settings_.without},
                        {"is_timed", settings_.is_timed},
                        {"is_cold", settings_.is_cold}};
  base::MaskedStream masked(context_->secrets);
  const base::Worker::Answer answer =
      judge_->ask(request.dump(),
                  {.timeout = base::Seconds(settings_.timeout + kJudgesTime),
                   .on_output = [&](base::Channel, std::string_view text) { log.output(masked.take(text)); },
                   .interrupt = &context_->interrupt});
  log.output(masked.finish());
  log.close_output();
  const Json found = answer.line ? base::parse_json(*answer.line) : Json::object();
  if (!answer.line || found.value("retires", false)) judge_.reset();
  if (answer.ending.kind == base::Ending::Kind::kInterrupted) throw Error("interrupted");
  if (!answer.line)
    throw Error(fmt::format("the judge {}: {}", answer.ending.describe(), last_line_of(log.tail())));
  if (found.contains("error")) throw Error(found.at("error").get<std::string>());
  if (found.contains("fault")) result.steps.push_back({"proof", Verdict::kFail, true, {found.at("fault")}});
  for (const std::string record : found.value("records", Json::array()))
    result.steps.push_back(report::parse_record(record));
  for (const std::string note : found.value("notes", Json::array())) result.steps.at(0).notes.push_back(note);
  if (found.contains("text")) log.line(found.at("text"));
  result.verdict = result.steps.at(0).verdict;
}

report::EntryResult TaskSuite::run(size_t place) {
  const Pair& pair = pairs_[place];
  report::EntryResult result = outline_.entries[place];
  for (const fs::path& file : {pair.task, pair.twin}) {
    const run::Input input = context_->provenance.input_at(file, {});
    context_->code.saw(input, backend_, result.folder);
    result.files[input.name] = input.hash;
  }
  report::clear_entry_folder(context_->out, result.folder);
  base::make_folders(context_->out / result.folder);
  run::EntryLog log(context_->out / result.folder / report::kLogFile, context_->secrets);
  log.line(fmt::format("# {} on {}", base::one_line(result.row), backend_));
  try {
    const devices::Turn turn = context_->take_turn(choice_.lock, result.row, backend_);
    context_->observer.working(result.row, backend_, "proving");
    judge(pair, log, result);
  } catch (const std::exception& error) {
    result.verdict = Verdict::kError;
    result.reason = error.what();
  }
  if (result.verdict != Verdict::kPass) result.log_tail = log.tail();
  return result;
}

}  // namespace twinproof::tasks

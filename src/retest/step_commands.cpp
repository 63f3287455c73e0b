#include "retest/step_commands.h"

#include <fcntl.h>
#include <fmt/format.h>

#include "compare/lookup.h"
#include "twinproof/error.h"

namespace twinproof::retest {
namespace fs = std::filesystem;
namespace {

/// A link would change with the file behind it, which the other side's command may write next.
void replace_links_with_copies(const fs::path& output) {
  const bool is_file = fs::is_regular_file(output);
  if (!is_file && !fs::is_directory(output)) return;
  if (fs::is_symlink(output) || (is_file && fs::hard_link_count(output) > 1)) {
    const host::TemporaryFolder beside(output.parent_path());
    fs::copy(output, beside.path() / "copy", fs::copy_options::recursive);
    fs::remove(output);
    fs::rename(beside.path() / "copy", output);
  } else if (!is_file) {
    const std::vector<fs::directory_entry> items(fs::directory_iterator(output), fs::directory_iterator{});
    for (const fs::directory_entry& item : items) {
      // A link to a folder may lead back, and a copy of that would have no end.
      if (!item.is_symlink() || item.is_regular_file()) replace_links_with_copies(item.path());
    }
  }
}

}  // namespace

void StepCommands::take_turn(Access access) {
  const Entry& entry = state_.entry;
  const std::string lock = access == Access::kHost || step_.lock == "none" ? ""
                           : step_.lock == "device"                        ? state_.backend.lock
                                                                           : step_.lock;
  const host::Asker asker{fmt::format("{} on {}", entry.row, entry.backend), [&](const std::string& message) {
                            state_.log.line("# " + message);
                            state_.run.observer.waiting(entry, message);
                          }};
  turn_.reset();
  turn_.emplace(access == Access::kQuietDevice ? state_.run.turns.quiet(lock, asker)
                                               : state_.run.turns.work(lock, asker));
}

host::Command StepCommands::command_of(const Call& call) const {
  const FoundBackend& backend = state_.backend;
  std::map<Late, std::string> values = backend.late_values();
  if (!call.other_build.empty()) values[Late::kBuild] = call.other_build;
  if (!call.output.empty()) values[Late::kOutput] = call.output;
  values[Late::kCount] = std::to_string(call.count);

  const Plan& plan = state_.run.plan;
  host::Command command{retest::bind(call.words, values), backend.environment, plan.folder};
  if (!step_.folder.empty()) command.folder /= retest::bind(step_.folder, values);
  // The ledger's values again, since they may name the build.
  for (const host::Environment* given :
       {&plan.backends.at(state_.entry.backend).environment, &step_.environment}) {
    for (const auto& [name, value] : *given) command.environment[name] = retest::bind(value, values);
  }
  // The pin comes last: the lock that is held is that card's.
  if (call.is_subject && backend.device) {
    for (const auto& [name, value] : backend.device->pin) command.environment[name] = value;
  }
  return command;
}

Dependencies StepCommands::record(const Call& call) {
  const Dependencies found = state_.run.provenance.of(command_of(call), state_.backend.build, state_.folder);
  state_.dependencies.insert(found.begin(), found.end());
  return found;
}

Outcome StepCommands::execute(const Call& call, host::Seconds timeout, const host::Interrupt* interrupt) {
  host::Command command = command_of(call);
  Words shown;
  for (const auto& [name, value] : command.environment) {
    const bool is_inherited = state_.backend.environment.contains(name) &&
                              !state_.run.plan.backends.at(state_.entry.backend).environment.contains(name);
    if (!is_inherited) shown.push_back(name + "=" + host::shell_words({value}));
  }
  shown.push_back(host::shell_words(command.arguments));
  state_.log.line(
      fmt::format("$ {}{}", step_.folder.empty() ? "" : "cd " + host::shell_words({command.folder}) + " && ",
                  fmt::join(shown, " ")));
  command.environment[host::Turns::kInsideVariable] = "1";
  command.environment["TWINPROOF_LOCK_DIR"] = state_.run.settings.locks.folder;

  host::Descriptor printed;
  if (!call.output.empty()) {
    fs::remove_all(call.output);
    if (!uses(call.words, Late::kOutput))
      printed = host::Descriptor::open(call.output, O_WRONLY | O_CREAT | O_EXCL);
  }
  const Expectations none;
  const Expectations& expected = call.is_subject ? step_.expectations : none;
  OutputScan scan(expected);
  const auto on_output = [&](host::Channel channel, std::string_view text) {
    scan.take(channel, text);
    if (printed && channel == host::Channel::kOut) return host::write_all(printed, text, call.output);
    state_.log.output(text);
  };
  const host::FileLock* lock = turn_ && turn_->device ? &*turn_->device : nullptr;
  Outcome outcome{host::run(command, {timeout, on_output, lock, interrupt})};
  scan.finish();
  state_.log.close_output();
  state_.log.line(
      fmt::format("# {}, in {:.3f} s", outcome.ending.describe(), outcome.ending.elapsed.count()));

  const bool started = outcome.ending.kind != host::Ending::Kind::kNotStarted;
  const std::string words = started                            ? scan.last_words()
                            : fs::is_directory(command.folder) ? command.arguments[0]
                                                               : command.folder.string();
  outcome.account =
      fmt::format("the {} {}{}", call.role, outcome.ending.describe(), words.empty() ? "" : ": " + words);
  for (const std::string& text : scan.forbidden())
    outcome.missed.push_back(fmt::format("the {} printed '{}'", call.role, text));
  for (const auto& [label, pattern] : expected.notes) {
    outcome.notes.push_back(label + " " +
                            (scan.notes().contains(label) ? scan.notes().at(label) : "not printed"));
  }
  return outcome;
}

Outcome StepCommands::run(const Call& call) {
  state_.run.observer.working(state_.entry, step_.name + ", " + call.role);
  Outcome outcome = execute(call, step_.timeout, &state_.run.interrupt);
  if (!outcome.ending.succeeded() || call.output.empty()) return outcome;
  if (!fs::is_regular_file(call.output) &&
      (call.output.extension() != ".folder" || !fs::is_directory(call.output)))
    throw Error(fmt::format("the {} exited with 0 but did not write {}", call.role, call.output.string()));
  replace_links_with_copies(call.output);
  for (const auto& [pointer, value] : step_.expectations.output_has) {
    if (const auto lack = call.is_subject ? compare::lacks(call.output, pointer, value) : std::nullopt)
      outcome.missed.push_back(*lack);
  }
  return outcome;
}

Outcome StepCommands::run_well(const Call& call) {
  Outcome outcome = run(call);
  if (!outcome.ending.succeeded() && !outcome.skipped()) throw Error(outcome.account);
  return outcome;
}

SharedOutcome StepCommands::run_once(const Call& call) {
  take_turn(Access::kHost);
  Dependencies inputs = record(call);
  turn_.reset();  // whoever runs the command may first have to wait for a timing, which would wait for us
  if (call.output.empty()) inputs.clear();  // a fixture's arguments are what it makes

  const host::Command command = command_of({call.role, call.words});
  Words key = {call.role, call.output.extension(), command.folder, host::shell_words(command.arguments)};
  for (const auto& [name, value] : call.output.empty() ? host::Environment{} : command.environment)
    key.push_back(name + "=" + value);
  for (const auto& [name, hash] : inputs) key.push_back(hash);
  if (state_.may_have_changed_inputs && !call.output.empty()) key.push_back(call.output);

  bool ran_here = false;
  SharedOutcome shared = state_.run.shared_work.get(host::shell_words(key), [&] {
    ran_here = true;
    take_turn(Access::kHost);
    const Outcome outcome = run_well(call);
    turn_.reset();
    return SharedOutcome{call.output, outcome.skipped() ? outcome.account : ""};
  });
  if (!ran_here)
    state_.log.line(
        fmt::format("# the {} has already run: {}", call.role, host::shell_words(command.arguments)));
  return shared;
}

std::optional<std::string> StepCommands::clean_up() {
  constexpr host::Seconds kLongestAfterInterrupt{20};
  if (step_.cleanup.empty()) return std::nullopt;
  const bool is_hurried = state_.run.interrupt.raised();
  if (!turn_ && !is_hurried) take_turn(Access::kHost);
  const Outcome outcome =
      execute({"clean-up", step_.cleanup},
              is_hurried ? std::min(step_.timeout, kLongestAfterInterrupt) : step_.timeout,
              is_hurried ? nullptr : &state_.run.interrupt);
  return outcome.ending.succeeded() ? std::nullopt : std::optional(outcome.account);
}

}  // namespace twinproof::retest

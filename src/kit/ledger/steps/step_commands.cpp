#include "kit/ledger/steps/step_commands.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "kit/compare/lookup.h"
#include "twinproof/error.h"

namespace twinproof::ledger {
namespace fs = std::filesystem;
namespace {

/// A link would change with the file behind it, which the other side's command may write next.
void replace_links_with_copies(const fs::path& output) {
  const bool is_file = fs::is_regular_file(output);
  if (!is_file && !fs::is_directory(output)) return;
  if (fs::is_symlink(output) || (is_file && fs::hard_link_count(output) > 1)) {
    const base::TemporaryFolder beside(output.parent_path());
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
  const std::string lock = access == Access::kHost || access == Access::kQuietHost || step_.lock == "none"
                               ? ""
                           : step_.lock == "device" ? state_.backend.lock
                                                    : step_.lock;
  const devices::Asker asker{fmt::format("{} on {}", entry.row, entry.backend),
                             [&](const std::string& message) {
                               state_.log.line("# " + message);
                               state_.run.observer.waiting(entry.row, entry.backend, message);
                             }};
  turn_.reset();
  access_ = access;
  turn_.emplace(access == Access::kQuietDevice || access == Access::kQuietHost
                    ? state_.run.turns.quiet(lock, asker)
                    : state_.run.turns.work(lock, asker));
}

base::Command StepCommands::command_of(const Call& call) const {
  const FoundBackend& backend = state_.backend;
  std::map<Late, std::string> values = backend.late_values();
  if (!call.other_build.empty()) values[Late::kBuild] = call.other_build;
  if (!call.output.empty()) values[Late::kOutput] = call.output;
  values[Late::kCount] = std::to_string(call.count);

  base::Command command = state_.run.plan.command(state_.entry, step_, call.words, values);
  command.environment.insert(backend.environment.begin(), backend.environment.end());
  // The pin comes last: the lock that is held is that card's.
  if (call.is_subject && backend.device) {
    for (const auto& [name, value] : backend.device->pin) command.environment[name] = value;
  }
  return command;
}

void StepCommands::note(const run::Input& input) {
  state_.inputs.emplace(input.name, input);
  if (!input.is_code) return;
  const auto state = base::state_of(input.path);
  if (state && state_.building_since && state->changed >= *state_.building_since) {
    state_.run.code.built(input);
  } else if (!input.name.starts_with("{scratch}") && !base::is_within(input.path, state_.run.out)) {
    state_.run.code.saw(input, state_.entry.backend, state_.entry.folder);
  }
}

void StepCommands::record(const Call& call) {
  for (const run::Input& input :
       state_.run.provenance.inputs_of(command_of(call), state_.backend.build, state_.folder))
    note(input);
}

double StepCommands::bytes_named_by(const Call& call) const {
  uintmax_t largest = 0;
  for (const run::Input& input :
       state_.run.provenance.inputs_of(command_of(call), state_.backend.build, state_.folder)) {
    if (!input.is_code && fs::is_regular_file(input.path))
      largest = std::max(largest, fs::file_size(input.path));
  }
  return static_cast<double>(largest);
}

bool StepCommands::is_same_command(const Words& one, const Words& other) const {
  const base::Command first = command_of({"", one});
  const base::Command second = command_of({"", other});
  const auto is_same_file = [](const fs::path& a, const fs::path& b) {
    std::error_code absent;
    return a.filename() == b.filename() && fs::equivalent(a, b, absent);  // A program may go by its name.
  };
  return is_same_file(first.program().value_or(""), second.program().value_or("")) &&
         std::ranges::equal(first.arguments | std::views::drop(1), second.arguments | std::views::drop(1),
                            [&](const std::string& a, const std::string& b) {
                              return a == b || is_same_file(first.folder / a, first.folder / b);
                            });
}

Outcome StepCommands::execute(const Call& call, base::Seconds timeout, const base::Interrupt* interrupt) {
  base::Command command = command_of(call);
  const base::Secrets& secrets = state_.run.secrets;
  Words shown;
  for (const auto& [name, value] : command.environment) {
    const bool is_inherited = state_.backend.environment.contains(name) &&
                              !state_.run.plan.backends.at(state_.entry.backend).environment.contains(name);
    if (!is_inherited) shown.push_back(name + "=" + secrets.command_line({value}));
  }
  shown.push_back(secrets.command_line(command.arguments));
  state_.log.line(
      fmt::format("$ {}{}", step_.folder.empty() ? "" : "cd " + base::shell_words({command.folder}) + " && ",
                  fmt::join(shown, " ")));
  command.environment[devices::Turns::kInsideVariable] = "1";
  command.environment["TWINPROOF_LOCK_DIR"] = state_.run.settings.lock_folder;

  base::Descriptor printed;
  if (!call.output.empty()) {
    fs::remove_all(call.output);
    if (!uses(call.words, Late::kOutput))
      printed = base::Descriptor::open(call.output, O_WRONLY | O_CREAT | O_EXCL);
  }
  const Expectations none;
  const Expectations& expected = call.is_subject ? step_.expectations : none;
  OutputScan scan(expected);
  std::array masked = {base::MaskedStream(secrets), base::MaskedStream(secrets)};  // by channel
  const auto show = [&](base::Channel channel, std::string_view text) {
    scan.take_notes(channel, text);
    if (!printed || channel != base::Channel::kOut) state_.log.output(text);
  };
  const auto on_output = [&](base::Channel channel, std::string_view text) {
    if (channel == base::Channel::kError) scan.check_errors(text);
    if (printed && channel == base::Channel::kOut) {
      base::write_all(printed, text, call.output);
      if (expected.notes.empty()) return;
    }
    show(channel, masked.at(static_cast<size_t>(channel)).take(text));
  };
  const base::FileLock* lock = turn_ && turn_->device ? &*turn_->device : nullptr;
  Outcome outcome{base::run(command, {timeout, on_output, lock, interrupt})};
  for (const base::Channel channel : {base::Channel::kOut, base::Channel::kError})
    show(channel, masked.at(static_cast<size_t>(channel)).finish());
  scan.finish();
  state_.log.close_output();
  state_.log.line(
      fmt::format("# {}, in {:.3f} s", outcome.ending.describe(), outcome.ending.elapsed.count()));

  const bool started = outcome.ending.kind != base::Ending::Kind::kNotStarted;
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
  state_.run.observer.working(state_.entry.row, state_.entry.backend, step_.name + ", " + call.role);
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

Outcome StepCommands::run_building(const Call& call) {
  RunContext& context = state_.run;
  const std::vector<run::Input> inputs =
      context.provenance.inputs_of(command_of(call), state_.backend.build, state_.folder);
  for (const run::Input& input : inputs) {
    if (input.is_executed) note(input);
  }
  const base::FileTime started = base::earliest_file_time();
  state_.building_since = state_.building_since.value_or(started);
  Outcome outcome = run(call);
  // A program of the build is one of its tests, and not what builds it.
  if (inputs.empty() || !inputs.front().name.starts_with("{build}"))
    context.workspace.allow_building(started);
  for (const run::Input& input : inputs) {
    if (!input.is_executed) note(input);
  }
  return outcome;
}

Outcome StepCommands::run_anything(const Call& call) {
  ++state_.run.disturbances;
  Outcome outcome = run_building(call);
  ++state_.run.disturbances;
  return outcome;
}

std::string StepCommands::make_fixture() {
  if (step_.make_fixture.empty()) return "";
  const Call call{"fixture's command", step_.make_fixture};
  bool ran_here = false;
  fixture_ = state_.run.fixtures.use(command_of(call), state_.run.scratch, [&] {
    ran_here = true;
    take_turn(Access::kHost);
    const Outcome outcome = run_building(call);
    turn_.reset();
    if (!outcome.ending.succeeded() && !outcome.skipped()) throw Error(outcome.account);
    return outcome.skipped() ? outcome.account : "";
  });
  if (ran_here) return fixture_.skipped;
  state_.log.line("# the fixture is already made: " +
                  state_.run.secrets.command_line(command_of(call).arguments));
  take_turn(Access::kHost);
  for (const run::Input& input :
       state_.run.provenance.inputs_of(command_of(call), state_.backend.build, state_.folder)) {
    state_.inputs.emplace(input.name, input);
  }
  turn_.reset();
  return fixture_.skipped;
}

std::string StepCommands::run_reference(const Call& call) {
  RunContext& context = state_.run;
  const base::Command command = command_of({call.role, call.words});
  Words key = {key_of(command), call.output.extension(), fixture_.version,
               std::to_string(context.disturbances)};
  take_turn(Access::kHost);
  for (const run::Input& input : context.provenance.inputs_of(command, state_.backend.build, state_.folder)) {
    note(input);
    key.push_back(input.hash);
  }
  for (const fs::path& path : run::paths_named_by(command)) {
    std::error_code ignored;
    if (fs::is_directory(path, ignored)) key.push_back(context.provenance.input_at(path, {}).hash);
  }
  turn_.reset();  // Whoever runs the command may first have to wait for a timing, which would wait for us.

  bool ran_here = false;
  const auto run_here = [&] {
    ran_here = true;
    take_turn(Access::kHost);
    const Outcome outcome = run_well(call);
    References::Output output{call.output, context.provenance.input_at(call.output, {}).hash,
                              outcome.skipped() ? outcome.account : ""};
    turn_.reset();
    return output;
  };
  const References::Output shared = context.references.get(base::shell_words(key), run_here);
  if (ran_here || !shared.skipped.empty()) return shared.skipped;
  if (!context.workspace.is_undisturbed() || context.provenance.input_at(shared.file, {}).hash != shared.hash)
    return run_here().skipped;
  state_.log.line("# the reference has already run: " + context.secrets.command_line(command.arguments));
  fs::remove_all(call.output);
  fs::copy(shared.file, call.output, fs::copy_options::recursive);
  return "";
}

std::optional<std::string> StepCommands::clean_up() {
  constexpr base::Seconds kLongestAfterInterrupt{20};
  if (step_.cleanup.empty()) return std::nullopt;
  const bool is_hurried = state_.run.interrupt.raised();
  if (access_ == Access::kQuietHost && !is_hurried) take_turn(Access::kDevice);
  if (!turn_ && !is_hurried) take_turn(Access::kHost);
  ++state_.run.disturbances;
  const Outcome outcome =
      execute({"clean-up", step_.cleanup},
              is_hurried ? std::min(step_.timeout, kLongestAfterInterrupt) : step_.timeout,
              is_hurried ? nullptr : &state_.run.interrupt);
  ++state_.run.disturbances;
  return outcome.ending.succeeded() ? std::nullopt : std::optional(outcome.account);
}

}  // namespace twinproof::ledger

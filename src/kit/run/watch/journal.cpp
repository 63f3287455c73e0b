#include "kit/run/watch/journal.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <condition_variable>

#include "base/hash.h"
#include "base/json.h"
#include "base/text.h"
#include "kit/report/formats.h"
#include "kit/run/watch/installed.h"

namespace twinproof::run {
namespace fs = std::filesystem;
namespace {

constexpr int kJournalVersion = 1;
constexpr char kRecordStart = '\x1e';
constexpr std::chrono::nanoseconds kHeartbeat = std::chrono::milliseconds(500);

/// Hashes the environment, without what differs from one terminal, login or batch job to the next. The whole
/// is under "=". Each variable has only a few bits, which are enough to name it and too few to give a secret
/// away.
std::map<std::string, std::string> hashes_of_environment() {
  constexpr std::array kPassing = {"_",
                                   "SHLVL",
                                   "PWD",
                                   "OLDPWD",
                                   "TERM*",
                                   "COLORTERM",
                                   "COLUMNS",
                                   "LINES",
                                   "LS_COLORS",
                                   "NO_COLOR",
                                   "PS1",
                                   "SSH_*",
                                   "TMUX*",
                                   "STY",
                                   "WINDOW*",
                                   "DISPLAY",
                                   "XAUTHORITY",
                                   "DBUS_*",
                                   "XDG_SESSION_*",
                                   "VSCODE_*",
                                   "GPG_TTY",
                                   "MOTD_SHOWN",
                                   "SLURM*",
                                   "GITHUB_*",
                                   "RUNNER_*",
                                   "ACTIONS_*",
                                   "CI_*",
                                   "BUILDKITE_*",
                                   "INVOCATION_ID",
                                   "JOURNAL_STREAM",
                                   "SYSTEMD_EXEC_PID",
                                   "MAKEFLAGS",
                                   "MAKELEVEL",
                                   "MFLAGS",
                                   "TWINPROOF_HELD*"};
  std::set<std::string> variables;
  for (char** item = environ; *item != nullptr; ++item) {
    const std::string_view text = *item;
    const std::string_view name = text.substr(0, text.find('='));
    if (std::ranges::none_of(kPassing,
                             [&](const char* pattern) { return base::matches_glob(pattern, name); }))
      variables.emplace(text);
  }
  std::map<std::string, std::string> hashes = {
      {"=", base::hash_text(base::shell_words({variables.begin(), variables.end()}))}};
  for (const std::string& text : variables)
    hashes[text.substr(0, text.find('='))] = base::hash_text(text).substr(0, 2);
  return hashes;
}

std::string hash_of_others(const Workspace::Files& files, const std::set<std::string>& made) {
  std::string lines;
  for (const auto& [path, state] : files) {
    if (!made.contains(path)) lines += path + " " + state.identity + "\n";
  }
  return base::hash_text(lines);
}

}  // namespace

Journal::Journal(const fs::path& out, const Workspace& workspace, std::string commit)
    : path_(out / ".twinproof-journal"),
      workspace_(workspace),
      state_{std::move(commit), hashes_of_environment(), {{workspace.began(), 0}}} {
  read();
  if (!stored_) return;
  // What earlier runs made, and nobody has touched since, is this run's to write again.
  const auto [began, ended] = stored_->runs.back();
  for (const auto& [path, state] : workspace.at_start()) {
    const bool may_be_new = was_killed_ && !state.is_code && state.changed >= began;
    if (state.changed <= ended && (may_be_new || stored_->made.contains(path))) state_.made.insert(path);
  }
}

void Journal::read() {
  const std::optional<base::FileState> file = base::state_of(path_);
  if (!file) return;
  for (const std::string& record : base::split(base::read_file(path_), kRecordStart)) {
    try {
      const base::Json json = base::parse_json(record);
      if (json.contains("entries")) {
        for (report::EntryResult& result : report::parse_json(record).entries)
          stored_results_[result.folder] = std::move(result);
      } else if (json.at("version") == kJournalVersion && !json.at("runs").empty()) {
        stored_ = {json.at("commit"), json.at("environment"), json.at("runs"),
                   json.at("made"),   json.at("others"),      json.at("outdated")};
      }
    } catch (const std::exception&) {
      continue;  // A kill may leave half a record.
    }
  }
  was_killed_ = stored_ && stored_->runs.back().second == 0;
  if (was_killed_) stored_->runs.back().second = file->changed + 2 * kHeartbeat.count();
}

std::optional<std::string> Journal::why_workspace_differs() {
  const bool has_all_made = std::ranges::includes(state_.made, stored_->made);
  if (has_all_made && hash_of_others(workspace_.at_start(), state_.made) == stored_->others)
    return std::nullopt;
  for (const auto& [path, state] : workspace_.at_start()) {
    if (!state_.made.contains(path) && state.changed > stored_->runs.back().first)
      return path + " has changed";
  }
  return "a file in the checkout or in a build has been changed, moved or removed";
}

std::optional<std::string> Journal::resume(const std::vector<base::Command>& commands) {
  if (!stored_) return "the folder has no record of what its results depend on";
  if (!stored_->outdated.empty()) return stored_->outdated;
  if (stored_->commit != state_.commit) return "the results are from another commit";
  std::vector<std::pair<std::string, std::string>> changed;
  std::ranges::set_symmetric_difference(stored_->environment, state_.environment,
                                        std::back_inserter(changed));
  std::erase_if(changed, [](const auto& variable) { return variable.first == "="; });
  if (stored_->environment != state_.environment)
    return "an environment variable has changed" + (changed.empty() ? "" : ": " + changed.front().first);
  if (!workspace_.is_whole())
    return fmt::format("the checkout and the builds have over {} files", Workspace::kMostFiles);
  if (auto difference = why_workspace_differs()) return difference;
  // Out there, only data that changed while a run was going is taken for that run's own output.
  const auto installed = find_installed(commands, workspace_, [&](const base::FileState& state) {
    const auto& runs = stored_->runs;
    const bool is_during_a_run =
        state.changed >= workspace_.began() || std::ranges::any_of(runs, [&](const auto& run) {
          return run.first <= state.changed && state.changed <= run.second;
        });
    return state.changed > runs.front().first && (state.is_code || !is_during_a_run);
  });
  if (installed) return installed->string() + " may have changed";
  state_.runs.insert(state_.runs.begin(), stored_->runs.begin(), stored_->runs.end());
  earlier = std::move(stored_results_);
  return std::nullopt;
}

std::string Journal::record_of_state() const {
  const base::Json json = {
      {"version", kJournalVersion}, {"commit", state_.commit}, {"environment", state_.environment},
      {"runs", state_.runs},        {"made", state_.made},     {"others", state_.others},
      {"outdated", state_.outdated}};
  return kRecordStart + json.dump(-1, ' ', false, base::Json::error_handler_t::replace) + "\n";
}

void Journal::begin() {
  state_.others = hash_of_others(workspace_.at_start(), state_.made);
  std::string text = record_of_state();
  for (const auto& [folder, result] : earlier) text += kRecordStart + report::json({.entries = {result}});
  base::write_file(path_, text);
  file_ = base::Descriptor::open(path_, O_WRONLY | O_APPEND);
  heartbeat_ = std::jthread([this](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any never;
    while (!never.wait_for(lock, stop, kHeartbeat, [&] { return stop.stop_requested(); }))
      ::futimens(file_.get(), nullptr);
  });
}

void Journal::append(const std::string& record) {
  const std::scoped_lock lock(mutex_);
  base::write_all(file_, record, path_);
}

void Journal::add(const report::EntryResult& result) {
  append(kRecordStart + report::json({.entries = {result}}));
}

void Journal::end(const Workspace::Files& files) {
  const auto doubt = [&](const std::string& path) {
    if (state_.outdated.empty()) state_.outdated = path + " changed while the earlier run was going";
  };
  for (const auto& [path, state] : workspace_.at_start()) {
    if (state_.made.contains(path)) continue;
    if (!files.contains(path) || files.at(path).identity != state.identity) doubt(path);
  }
  std::erase_if(state_.made, [&](const std::string& path) { return !files.contains(path); });
  for (const auto& [path, state] : files) {
    if (workspace_.at_start().contains(path)) continue;
    if (state.is_code && !workspace_.was_built_by_the_run(state)) {
      doubt(path);
    } else {
      state_.made.insert(path);
    }
  }
  state_.runs.back().second = base::next_file_time();
  append(record_of_state());
}

}  // namespace twinproof::run

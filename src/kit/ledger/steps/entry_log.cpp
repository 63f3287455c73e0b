#include "kit/ledger/steps/entry_log.h"

#include <fcntl.h>
#include <fmt/format.h>

#include "base/text.h"

namespace twinproof::ledger {
namespace {

constexpr size_t kKeptStart = 8 << 20;
constexpr size_t kKeptEnd = 1 << 20;
constexpr size_t kTail = 6000;
constexpr size_t kLongestLine = 1000;

/// Appends, and now and then drops all but the last `keep` bytes.
void append_keeping(std::string& buffer, std::string_view text, size_t keep) {
  buffer += text;
  if (buffer.size() > 2 * keep) buffer.erase(0, buffer.size() - keep);
}

}  // namespace

EntryLog::EntryLog(std::filesystem::path path, const base::Secrets& secrets)
    : path_(std::move(path)),
      secrets_(secrets),
      file_(base::Descriptor::open(path_, O_WRONLY | O_CREAT | O_TRUNC)) {}

void EntryLog::write(std::string_view text) {
  base::write_all(file_, text, path_);
  append_keeping(tail_, text, kTail);
}

void EntryLog::line(const std::string& text) {
  write((tail_.empty() || tail_.back() == '\n' ? "" : "\n") + secrets_.mask(text) + "\n");
}

void EntryLog::output(std::string_view text) {
  const size_t room = printed_ < kKeptStart ? std::min(kKeptStart - printed_, text.size()) : 0;
  write(text.substr(0, room));
  append_keeping(withheld_, text.substr(room), kKeptEnd);
  printed_ += text.size();
}

void EntryLog::close_output() {
  if (printed_ > kKeptStart + withheld_.size())
    line(fmt::format("[{} bytes left out]", printed_ - kKeptStart - withheld_.size()));
  write(std::exchange(withheld_, {}));
  printed_ = 0;
}

std::string EntryLog::tail() const {
  return tail_.size() <= kTail ? tail_ : "…" + tail_.substr(tail_.size() - kTail);
}

OutputScan::OutputScan(const Expectations& expected) : expected_(expected) {
  for (const auto& [label, pattern] : expected.notes) patterns_.emplace(label, pattern);
}

void OutputScan::check_errors(std::string_view text) {
  if (expected_.stderr_lacks.empty()) return;
  recent_ += text;
  size_t keep = 0;
  for (const std::string& unwanted : expected_.stderr_lacks) {
    if (recent_.find(unwanted) != std::string::npos) forbidden_.insert(unwanted);
    keep = std::max(keep, unwanted.size());
  }
  if (recent_.size() > keep) recent_.erase(0, recent_.size() - keep);
}

void OutputScan::take_notes(base::Channel channel, std::string_view text) {
  if (channel == base::Channel::kError) append_keeping(recent_masked_, text, kLongestLine);
  if (patterns_.empty()) return;
  std::string& line = lines_.at(static_cast<size_t>(channel));
  for (const char letter : text) {
    if (letter == '\n' || letter == '\r') {
      match(line);
    } else if (line.size() < kLongestLine) {
      line += letter;
    }
  }
}

void OutputScan::match(std::string& line) {
  for (const auto& [label, pattern] : patterns_) {
    if (const auto found = line.empty() ? std::nullopt : pattern.search(line))
      notes_[label] = found->at(found->size() > 1 ? 1 : 0);
  }
  line.clear();
}

void OutputScan::finish() {
  for (std::string& line : lines_) match(line);
}

std::string OutputScan::last_words() const {
  return base::split(base::trim(recent_masked_), '\n').back().substr(0, 300);
}

}  // namespace twinproof::ledger

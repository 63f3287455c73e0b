#include "kit/ledger/steps/output_scan.h"

#include "base/text.h"
#include "kit/run/entry_log.h"

namespace twinproof::ledger {
namespace {

constexpr size_t kLongestLine = 1000;

}  // namespace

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
  if (channel == base::Channel::kError) run::append_keeping(recent_masked_, text, kLongestLine);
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

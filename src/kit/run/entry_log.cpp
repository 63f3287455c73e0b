#include "kit/run/entry_log.h"

#include <fcntl.h>
#include <fmt/format.h>

namespace twinproof::run {
namespace {

constexpr size_t kKeptStart = 8 << 20;
constexpr size_t kKeptEnd = 1 << 20;
constexpr size_t kTail = 6000;

}  // namespace

void append_keeping(std::string& buffer, std::string_view text, size_t keep) {
  buffer += text;
  if (buffer.size() > 2 * keep) buffer.erase(0, buffer.size() - keep);
}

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

}  // namespace twinproof::run

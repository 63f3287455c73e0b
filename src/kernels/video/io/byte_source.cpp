#include "kernels/video/io/byte_source.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "kernels/video/io/pipe_reader.h"
#include "twinproof/error.h"

namespace twinproof::video {
namespace {

std::string source_name(const std::string& path) { return path == "-" ? "standard input" : path; }

struct stat status_of(const base::Descriptor& file, const std::string& path) {
  struct stat status = {};
  const int code = ::fstat(file.get(), &status) != 0 ? errno : S_ISDIR(status.st_mode) ? EISDIR : 0;
  if (code != 0) throw Error("could not open file: " + source_name(path), code);
  return status;
}

/// Standard input is not opened again by its name: a socket cannot be, and a FIFO whose writer has already
/// left would then never end.
base::Descriptor open_source(const std::string& path) {
  if (path == "-" || path == "/dev/stdin") {
    base::Descriptor file(::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0));
    if (!S_ISREG(status_of(file, path).st_mode) || path == "-") return file;
  }
  return base::Descriptor::open(path, O_RDONLY | O_NONBLOCK);
}

}  // namespace

std::vector<ByteSource> ByteSource::open_all(std::span<const std::string> paths) {
  if (std::ranges::count(paths, "-") > 1) throw Error("only one input can be standard input");
  std::vector<base::Descriptor> files(paths.size());
  // Were standard input closed, another file would take its number.
  for (const bool is_standard : {true, false}) {
    for (size_t i = 0; i < paths.size(); ++i) {
      if ((paths[i] == "-" || paths[i] == "/dev/stdin") == is_standard) files[i] = open_source(paths[i]);
    }
  }
  for (size_t i = 0; i < paths.size(); ++i) {
    const struct stat a = status_of(files[i], paths[i]);
    for (size_t k = i + 1; k < paths.size() && (S_ISFIFO(a.st_mode) || S_ISSOCK(a.st_mode)); ++k) {
      if (const struct stat b = status_of(files[k], paths[k]); a.st_dev != b.st_dev || a.st_ino != b.st_ino)
        continue;
      throw Error(fmt::format("{} and {} are the same pipe; each input needs its own", source_name(paths[i]),
                              source_name(paths[k])));
    }
  }
  const auto group = std::make_shared<PipeGroup>();
  std::vector<ByteSource> sources;
  sources.reserve(paths.size());
  for (size_t i = 0; i < paths.size(); ++i)
    sources.push_back(ByteSource(paths[i], std::move(files[i]), group));
  return sources;
}

ByteSource::ByteSource(const std::string& path, base::Descriptor file, std::shared_ptr<PipeGroup> group)
    : name_(source_name(path)) {
  const struct stat status = status_of(file, path);
  if (!S_ISREG(status.st_mode)) {
    pipe_ = std::make_unique<PipeReader>(std::move(file), name_, std::move(group));
    return;
  }
  file_ = std::move(file);
  size_ = status.st_size;
  position_ = static_cast<uint64_t>(std::clamp<off_t>(::lseek(file_.get(), 0, SEEK_CUR), 0, status.st_size));
}

ByteSource::ByteSource(ByteSource&& other) noexcept = default;
ByteSource::~ByteSource() = default;

void ByteSource::allow_ahead(uint64_t bytes) {
  if (pipe_) pipe_->allow_ahead(bytes);
}

void ByteSource::read_at(uint64_t position, std::span<std::byte> to) const {
  while (!to.empty()) {
    const ssize_t got = ::pread(file_.get(), to.data(), to.size(), static_cast<off_t>(position));
    if (const int code = errno; got < 0 && code != EINTR) throw Error("could not read " + name_, code);
    if (got == 0) throw Error(name_ + " became shorter while it was being read");
    if (got < 0) continue;
    position += static_cast<uint64_t>(got);
    to = to.subspan(static_cast<size_t>(got));
  }
}

std::string_view ByteSource::peek(size_t count) {
  if (size_) {
    peeked_.resize(std::min(count, *size_ - position_));
    read_at(position_, std::as_writable_bytes(std::span(peeked_)));
  }
  // The buffer grows step by step, since `count` may come from a false header.
  for (bool more = pipe_ != nullptr; more && peeked_.size() < count;) {
    const size_t held = peeked_.size();
    const size_t step = std::min<size_t>(count - held, 1 << 20);
    peeked_.resize(held + step);
    peeked_.resize(held + pipe_->read(reinterpret_cast<std::byte*>(&peeked_[held]), step));
    more = peeked_.size() == held + step;
  }
  return std::string_view(peeked_).substr(0, count);
}

uint64_t ByteSource::read(std::byte* to, uint64_t count) {
  uint64_t done = std::min(count, size_ ? *size_ - position_ : peeked_.size());
  if (size_) {
    if (to != nullptr) read_at(position_, {to, done});
  } else {
    if (to != nullptr) std::memcpy(to, peeked_.data(), done);
    peeked_.erase(0, done);
    done += pipe_->read(to != nullptr ? to + done : nullptr, count - done);
  }
  position_ += done;
  return done;
}

}  // namespace twinproof::video

#include "video/byte_source.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "twinproof/error.h"

namespace twinproof::video {

ByteSource::ByteSource(const std::string& path)
    : name_(path == "-" ? "standard input" : path),
      file_(path == "-" ? host::Descriptor(::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0))
                        : host::Descriptor::open(path, O_RDONLY | O_NONBLOCK)) {
  struct stat status = {};
  const int code = ::fstat(file_.get(), &status) != 0 ? errno : S_ISDIR(status.st_mode) ? EISDIR : 0;
  if (code != 0) throw Error("could not open file: " + name_, code);
  if (S_ISREG(status.st_mode)) {
    size_ = status.st_size;
    position_ =
        static_cast<uint64_t>(std::clamp<off_t>(::lseek(file_.get(), 0, SEEK_CUR), 0, status.st_size));
  } else {
    ::fcntl(file_.get(), F_SETPIPE_SZ, 1 << 20);  // fewer switches between writer and reader, where allowed
  }
}

size_t ByteSource::read_pipe(void* to, size_t count) {
  size_t done = 0;
  while (done < count) {
    pollfd readable{file_.get(), POLLIN, 0};
    if (::poll(&readable, 1, -1) < 0 && errno == EINTR) continue;
    const ssize_t got = ::read(file_.get(), static_cast<char*>(to) + done, count - done);
    if (got == 0) break;
    if (const int code = errno; got < 0 && code != EINTR && code != EAGAIN)
      throw Error("could not read " + name_, code);
    if (got > 0) done += static_cast<size_t>(got);
  }
  return done;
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
  } else if (const size_t held = peeked_.size(); held < count) {
    peeked_.resize(count);
    peeked_.resize(held + read_pipe(&peeked_[held], count - held));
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
    if (to != nullptr) done += read_pipe(to + done, count - done);
    std::array<char, 1 << 16> unwanted;
    for (size_t got = 1; to == nullptr && done < count && got > 0; done += got) {
      got = read_pipe(unwanted.data(), std::min(count - done, unwanted.size()));
    }
  }
  position_ += done;
  return done;
}

}  // namespace twinproof::video

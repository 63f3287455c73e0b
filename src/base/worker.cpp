#include "base/worker.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/spawn.h"
#include "twinproof/error.h"

namespace twinproof::base {

Worker::Worker(const Command& command) {
  auto [line, far_line] = socket_pair();
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw Error("could not make a pipe", errno);
  line_ = std::move(line);
  output_ = Descriptor(ends[0]);
  const Descriptor far_output(ends[1]);
  ::fcntl(output_.get(), F_SETFL, O_NONBLOCK);
  Spawn spawn(command, nullptr);
  spawn.redirect(far_line.get(), STDIN_FILENO);
  spawn.redirect(far_output.get(), STDOUT_FILENO);
  spawn.redirect(far_output.get(), STDERR_FILENO);
  if (const int code = spawn.start(pid_, true); code != 0)
    throw Error("could not start " + command.arguments.at(0), code);
}

Worker::~Worker() { end_and_reap(pid_); }

bool Worker::forward_output(const Supervision& supervision) {
  std::array<char, 1 << 16> block;
  const ssize_t got = output_ ? ::read(output_.get(), block.data(), block.size()) : -1;
  if (got == 0) output_ = {};
  if (got > 0 && supervision.on_output)
    supervision.on_output(Channel::kError, {block.data(), static_cast<size_t>(got)});
  return got > 0;
}

Worker::Answer Worker::ask(const std::string& request, const Supervision& supervision) {
  constexpr int kPollMilliseconds = 100;
  const auto started = std::chrono::steady_clock::now();
  const auto finish = [&](Answer answer) {
    for (int i = 0; i < 16 && forward_output(supervision); ++i) {
    }
    return answer;
  };
  std::string unsent = request + "\n";
  std::string received;
  for (bool is_open = true;;) {
    std::array<pollfd, 3> events = {
        {{is_open ? line_.get() : -1, static_cast<int16_t>(unsent.empty() ? POLLIN : POLLIN | POLLOUT), 0},
         {output_.get(), POLLIN, 0},
         {supervision.interrupt != nullptr ? supervision.interrupt->descriptor() : -1, POLLIN, 0}}};
    ::poll(events.data(), events.size(), kPollMilliseconds);
    forward_output(supervision);
    if (const ssize_t sent = ::send(line_.get(), unsent.data(), unsent.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
        sent > 0)
      unsent.erase(0, sent);
    std::array<char, 1 << 16> block;
    const ssize_t got = ::recv(line_.get(), block.data(), block.size(), MSG_DONTWAIT);
    is_open = got > 0 || (got < 0 && errno == EAGAIN);
    if (got > 0) received.append(block.data(), got);
    if (received.ends_with('\n')) return finish({received.substr(0, received.size() - 1)});
    if (const auto ending = got > 0 ? std::nullopt : ending_of(pid_, started)) return finish({{}, *ending});
    const Seconds elapsed = std::chrono::steady_clock::now() - started;
    if (events[2].revents != 0) return finish({{}, {Ending::Kind::kInterrupted, 0, elapsed}});
    if (elapsed > supervision.timeout) return finish({{}, {Ending::Kind::kTimedOut, 0, elapsed}});
  }
}

}  // namespace twinproof::base

#include "base/spawn.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "twinproof/error.h"

namespace twinproof::base {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

Spawn::Spawn(const Command& command, const FileLock* lock)
    : arguments_(command.arguments), program_(command.program()) {
  Environment changes = command.environment;
  if (lock != nullptr) changes[FileLock::kHeldVariable] = lock->held_value();
  for (char** item = environ; *item != nullptr; ++item) {
    if (!changes.contains({*item, std::strcspn(*item, "=")})) environment_.emplace_back(*item);
  }
  for (const auto& [name, value] : changes) environment_.push_back(fmt::format("{}={}", name, value));

  ::posix_spawn_file_actions_init(&actions_);
  ::posix_spawnattr_init(&attributes_);
  if (!command.folder.empty()) ::posix_spawn_file_actions_addchdir_np(&actions_, command.folder.c_str());
  if (lock != nullptr && lock->descriptor() >= 0) {
    redirect(lock->descriptor(), lock->descriptor());
    warden_.emplace(lock->descriptor());
  }
  sigset_t signals;
  ::sigemptyset(&signals);
  ::posix_spawnattr_setsigmask(&attributes_, &signals);
  for (const int signal : {SIGPIPE, SIGCHLD}) ::sigaddset(&signals, signal);
  ::posix_spawnattr_setsigdefault(&attributes_, &signals);
}

Spawn::~Spawn() {
  ::posix_spawn_file_actions_destroy(&actions_);
  ::posix_spawnattr_destroy(&attributes_);
}

int Spawn::start(pid_t& pid, bool own_group) {
  if (!program_) return ENOENT;
  ::posix_spawnattr_setflags(
      &attributes_, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | (own_group ? POSIX_SPAWN_SETPGROUP : 0));
  const int code = ::posix_spawn(&pid, program_->c_str(), &actions_, &attributes_,
                                 pointers_to(arguments_).data(), pointers_to(environment_).data());
  if (code == 0 && warden_) warden_->watch(own_group ? -pid : pid);
  return code;
}

Ending ending_with(int status, Seconds elapsed) {
  if (WIFSIGNALED(status)) return {Ending::Kind::kSignalled, WTERMSIG(status), elapsed};
  return {Ending::Kind::kExited, WEXITSTATUS(status), elapsed};
}

std::optional<Ending> ending_of(pid_t child, std::chrono::steady_clock::time_point started) {
  int status = 0;
  const pid_t reaped = ::waitpid(child, &status, WNOHANG);
  if (reaped == 0) return std::nullopt;
  const Seconds elapsed = std::chrono::steady_clock::now() - started;
  return reaped < 0 ? Ending{Ending::Kind::kUnknown, 0, elapsed} : ending_with(status, elapsed);
}

void end_and_reap(pid_t group) {
  end_group(group, [group] {
    ::poll(nullptr, 0, 1);
    while (::waitpid(-group, nullptr, WNOHANG) > 0) {
    }
  });
}

std::array<Descriptor, 2> socket_pair() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw Error("could not make a socket pair", errno);
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

}  // namespace twinproof::base

#include "kit/isolate/nursery.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <fstream>

#include "base/spawn.h"
#include "base/text.h"
#include "twinproof/error.h"

namespace twinproof::isolate {
namespace {

using base::Descriptor;

struct Process {
  pid_t pid = 0;
  pid_t parent = 0;
  bool is_zombie = false;
  uint64_t pages = 0;
};

/// The fields after the program's name are those of proc(5): the state, the parent, and 22nd the pages.
std::optional<Process> process_at(const std::filesystem::path& folder) {
  const auto pid = base::parse_number<pid_t>(folder.filename().native());
  std::string text;
  if (!pid || !std::getline(std::ifstream(folder / "stat"), text, '\0')) return std::nullopt;
  const std::vector<std::string> fields = base::split(text.substr(text.rfind(") ") + 2), ' ');
  if (fields.size() < 22) return std::nullopt;
  return Process{*pid, base::parse_number<pid_t>(fields[1]).value_or(0), fields[0] == "Z",
                 base::parse_number<uint64_t>(fields[21]).value_or(0)};
}

std::vector<Process> descendants_of(pid_t ancestor) {
  std::multimap<pid_t, Process> by_parent;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    if (const auto process = process_at(entry.path())) by_parent.emplace(process->parent, *process);
  }
  std::vector<Process> found = {{ancestor}};
  for (size_t i = 0; i < found.size(); ++i) {
    while (auto child = by_parent.extract(found[i].pid)) found.push_back(child.mapped());
  }
  found.erase(found.begin());
  return found;
}

/// Orphans come to the nursery, so nothing that a child has started can leave its descendants.
int end_descendants(pid_t child) {
  int of_the_child = 0;
  for (;;) {
    for (const Process& process : descendants_of(::getpid())) ::kill(process.pid, SIGKILL);
    int status = 0;
    pid_t reaped = 0;
    while ((reaped = ::waitpid(-1, &status, WNOHANG)) > 0)
      of_the_child = reaped == child ? status : of_the_child;
    if (reaped < 0) return of_the_child;
    ::poll(nullptr, 0, 5);
  }
}

/// A number, and with it a descriptor unless that is −1.
struct Parcel {
  int number = 0;
  iovec data{&number, sizeof number};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{nullptr, 0, &data, 1, control.data(), control.size(), 0};
};

bool send_number(const Descriptor& line, int number, int descriptor = -1) {
  Parcel parcel{number};
  cmsghdr* const header = CMSG_FIRSTHDR(&parcel.message);
  header->cmsg_len = CMSG_LEN(sizeof descriptor);
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(header), &descriptor, sizeof descriptor);
  if (descriptor < 0) parcel.message.msg_controllen = 0;
  return ::sendmsg(line.get(), &parcel.message, MSG_NOSIGNAL) == sizeof number;
}

std::optional<std::pair<int, Descriptor>> receive_number(const Descriptor& line) {
  Parcel parcel;
  ssize_t got = 0;
  while ((got = ::recvmsg(line.get(), &parcel.message, MSG_CMSG_CLOEXEC | MSG_WAITALL)) < 0 &&
         errno == EINTR) {
  }
  if (got != sizeof parcel.number) return std::nullopt;
  int descriptor = -1;
  if (const cmsghdr* header = CMSG_FIRSTHDR(&parcel.message))
    std::memcpy(&descriptor, CMSG_DATA(header), sizeof descriptor);
  return std::pair(parcel.number, Descriptor(descriptor));
}

/// A child has a session of its own, so that a signal to its group reaches nobody else.
void become_a_child() {
  ::setsid();
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  std::ofstream("/proc/self/oom_score_adj") << 1000;
}

/// The nursery leaves its parent's group, so that it can still end a child when that group has been killed.
void run_nursery(Descriptor line, const std::function<int()>& fork,
                 const std::function<void(Descriptor)>& serve) {
  ::setsid();
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  ::dup2(Descriptor::open("/dev/null", O_RDONLY).get(), STDIN_FILENO);
  while (auto request = receive_number(line)) {
    const pid_t child = fork();
    if (child == 0) {
      line = {};
      become_a_child();
      return serve(std::move(request->second));
    }
    request.reset();
    send_number(line, child);
    receive_number(line);
    send_number(line, end_descendants(child));
  }
}

}  // namespace

Nursery::Nursery(const std::function<int()>& fork, const std::function<void(Descriptor)>& serve) {
  auto [near_end, far_end] = base::socket_pair();
  pid_ = fork();
  if (pid_ < 0) throw Error("could not start a process", errno);
  if (pid_ > 0) {
    line_ = std::move(near_end);
    return;
  }
  near_end = {};
  // Neither the nursery nor a child may return into the copy of the caller.
  try {
    run_nursery(std::move(far_end), fork, serve);
    ::_exit(0);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
  }
  ::_exit(1);
}

Nursery::~Nursery() {
  ::shutdown(line_.get(), SHUT_RDWR);  // A later nursery has a copy of it.
  ::waitpid(pid_, nullptr, 0);
}

Descriptor Nursery::start() {
  auto [near_end, far_end] = base::socket_pair();
  const auto answer = send_number(line_, 0, far_end.get()) ? receive_number(line_) : std::nullopt;
  if (!answer || answer->first < 0) throw Error("could not start a process for the twin");
  child_ = answer->first;
  return std::move(near_end);
}

Nursery::Census Nursery::look() const {
  Census census;
  for (const Process& process : descendants_of(pid_)) {
    census.is_alive = census.is_alive || (process.pid == child_ && !process.is_zombie);
    census.resident_bytes += process.pages * ::sysconf(_SC_PAGESIZE);
  }
  return census;
}

base::Ending Nursery::end() {
  if (std::exchange(child_, 0) == 0) return {};
  const auto answer = send_number(line_, 0) ? receive_number(line_) : std::nullopt;
  return answer ? base::ending_with(answer->first) : base::Ending{base::Ending::Kind::kSignalled, SIGKILL};
}

}  // namespace twinproof::isolate

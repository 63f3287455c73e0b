#include "support/slurm.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/text.h"

namespace twinproof::test {
namespace {

std::array<int, 3> free_loopback_ports() {
  std::array<int, 3> ports{};
  std::vector<base::Descriptor> held;
  for (int& port : ports) {
    const int socket = held.emplace_back(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)).get();
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    EXPECT_EQ(::bind(socket, reinterpret_cast<sockaddr*>(&address), size), 0);
    ::getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size);
    port = ntohs(address.sin_port);
  }
  return ports;
}

}  // namespace

/// For this thread, and the threads and processes that it starts.
bool SlurmCluster::enter_own_network() {
  std::vector<base::Descriptor> before;
  for (const char* kind : {"/proc/thread-self/ns/net", "/proc/thread-self/ns/uts"})
    before.push_back(base::Descriptor::open(kind, O_RDONLY));
  if (::unshare(CLONE_NEWNET | CLONE_NEWUTS) != 0) return false;
  namespaces_ = std::move(before);
  constexpr std::string_view kName = "localhost";
  EXPECT_EQ(::sethostname(kName.data(), kName.size()), 0);
  // getaddrinfo finds nothing while 127.0.0.1 is the only address.
  EXPECT_THAT(shell("ip link set lo up && ip addr add 127.0.0.2/8 dev lo"), exits(0));
  return true;
}

void SlurmCluster::configure() const {
  const std::array<int, 3> ports = free_loopback_ports();
  write("slurm/slurm.conf", fmt::format(R"(ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={2}
SlurmUser={1}
SlurmdUser={1}
AuthInfo=socket={0}/munge.socket
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation={0}/state
SlurmdSpoolDir={0}/%n
SlurmctldPidFile={0}/controller.pid
SlurmdPidFile={0}/%n.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
MaxArraySize=3
GresTypes=gpu
NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1 Port={3} CPUs=4 Features=fast Gres=gpu:fake:2
NodeName=n2 NodeHostname=localhost NodeAddr=127.0.0.1 Port={4} CPUs=4 Features=plain
PartitionName=all Nodes=ALL Default=YES State=UP
)",
                                        path("slurm").string(), base::trim(execute({"id", "-un"}).out),
                                        ports[0], ports[1], ports[2]));
  // Slurm sets CUDA_VISIBLE_DEVICES only for GPUs whose files are devices.
  fs::create_symlink("/dev/null", path("slurm/gpu0"));
  fs::create_symlink("/dev/zero", path("slurm/gpu1"));
  write("slurm/gres.conf",
        fmt::format("NodeName=n1 Name=gpu Type=fake File={}[0-1]\n", path("slurm/gpu").string()));
  for (const char* folder : {"", "slurm"})
    fs::permissions(path(folder), fs::perms{0755});  // as munged demands
}

void SlurmCluster::start_daemon(const std::string& name, const std::string& line) {
  daemons_.emplace_back(name, start(name, fmt::format("{} > {}.log 2>&1", line, name)));
}

std::string SlurmCluster::start_cluster() {
  environment["PATH"] += ":/usr/sbin:/sbin";
  for (const char* program : {"ip", "munged", "sbatch", "slurmctld", "slurmd"}) {
    if (!base::Command{{program}, environment}.program())
      return fmt::format("{} is not installed; run tools/install_packages.sh heavy", program);
  }
  // The daemons listen on the address of the machine's name.
  if (!enter_own_network() &&
      shell("getent ahostsv4 \"$(uname -n)\" | head -1 | grep -q '^127\\.'").code != 0)
    return "Slurm would listen beyond loopback here; run this test as root";
  configure();
  environment["SLURM_CONF"] = path("slurm/slurm.conf");
  EXPECT_THAT(shell("mungekey --create --keyfile=slurm/key"), exits(0));
  start_daemon("munged",
               "munged --foreground --key-file=slurm/key --socket=\"$PWD/slurm/munge.socket\" "
               "--pid-file=\"$PWD/slurm/munge.pid\" --seed-file=\"$PWD/slurm/seed\"");
  if (!eventually([&] { return exists("slurm/munge.socket"); })) return read("munged.log");
  start_daemon("slurmctld", "slurmctld -D");
  start_daemon("n1", "slurmd -D -N n1");
  start_daemon("n2", "slurmd -D -N n2");
  const bool is_up =
      eventually([&] { return shell("sinfo --noheader --Node --format=%t").out == "idle\nidle\n"; });
  return is_up ? "" : read("slurmctld.log") + read("n1.log");
}

Words SlurmCluster::jobs(const std::string& states) const {
  Words ids = base::split(
      execute({"squeue", "--noheader", "--array", "--format=%i", "--states=" + states}).out, '\n');
  ids.pop_back();
  return ids;
}

void SlurmCluster::join(base::Environment& theirs) const { theirs["SLURM_CONF"] = path("slurm/slurm.conf"); }

void SlurmCluster::cancel_all_jobs() const {
  for (const std::string& id : jobs()) execute({"scancel", id});
  EXPECT_TRUE(eventually([&] { return jobs().empty(); }));
}

SlurmCluster::~SlurmCluster() {  // NOLINT(bugprone-exception-escape): a test may end there
  for (; !daemons_.empty(); daemons_.pop_back()) {
    auto& [name, ended] = daemons_.back();
    if (ended.wait_for(std::chrono::seconds(0)) != std::future_status::ready) ::kill(pid_of(name), SIGTERM);
    ended.get();
  }
  for (const base::Descriptor& space : namespaces_) EXPECT_EQ(::setns(space.get(), 0), 0);
}

}  // namespace twinproof::test

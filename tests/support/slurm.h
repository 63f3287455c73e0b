// A real Slurm in a sandbox.
#pragma once

#include "support/sandbox.h"

namespace twinproof::test {

/// Node n1 has two GPUs of type "fake" and the feature "fast"; n2 has none, and the feature "plain". An array
/// holds at most three jobs. The daemons listen on loopback only, and as root in a network of their own.
class SlurmCluster final : public Sandbox {
 public:
  SlurmCluster() = default;
  SlurmCluster(const SlurmCluster&) = delete;
  SlurmCluster& operator=(const SlurmCluster&) = delete;
  ~SlurmCluster() override;

  /// Returns why it cannot be started here, or nothing once both nodes are idle.
  std::string start_cluster();
  /// Lets the commands that run with this environment use the cluster.
  void join(base::Environment& theirs) const;
  void cancel_all_jobs() const;

  /// The ids of the jobs in these states, such as "7_1".
  Words jobs(const std::string& states = "pending,running,completing") const;

 private:
  void TestBody() override {}  // It is a Sandbox only for its folder and its helpers.
  bool enter_own_network();
  void configure() const;
  void start_daemon(const std::string& name, const std::string& line);

  std::vector<std::pair<std::string, std::future<Ran>>> daemons_;
  std::vector<base::Descriptor> namespaces_;  // those to go back to
};

}  // namespace twinproof::test

// A real Slurm in a sandbox.
#pragma once

#include "support/sandbox.h"

namespace twinproof::test {

/// Node n1 has two GPUs of type "fake" and the feature "fast"; n2 has none, and the feature "plain". An array
/// holds at most three jobs. The daemons listen on loopback only, and as root in a network of their own.
class SlurmSandbox : public Sandbox {
 protected:
  /// Returns why it cannot be started here, or nothing once both nodes are idle.
  std::string start_cluster();
  void TearDown() override;

  /// The ids of the jobs in these states, such as "7_1".
  Words jobs(const std::string& states = "pending,running,completing") const;

 private:
  bool enter_own_network();
  void configure() const;
  void start_daemon(const std::string& name, const std::string& line);

  std::vector<std::pair<std::string, std::future<Ran>>> daemons_;
  std::vector<base::Descriptor> namespaces_;  // those to go back to
};

}  // namespace twinproof::test

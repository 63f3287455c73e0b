#pragma once

#include "base/process.h"

namespace twinproof::base {

/// A child that stays alive and answers requests, a line for a line. Its standard input is a socket, on which
/// it also writes its answers, so that nothing which it prints can be taken for one.
class Worker {
 public:
  /// Starts the command in a process group of its own. Throws if it cannot.
  explicit Worker(const Command& command);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  /// Ends the group.
  ~Worker();

  struct Answer {
    /// Either the line, or how the worker ended instead. It then takes no more requests.
    std::optional<std::string> line;
    Ending ending;
  };

  /// `request` is one line, without its end. All that the worker prints comes as Channel::kError. It does not
  /// inherit the supervision's lock.
  Answer ask(const std::string& request, const Supervision& supervision);

 private:
  bool forward_output(const Supervision& supervision);

  pid_t pid_ = 0;
  Descriptor line_;
  Descriptor output_;
};

}  // namespace twinproof::base

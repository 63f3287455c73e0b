#pragma once

#include <map>
#include <mutex>
#include <string>

#include "run/suite.h"

namespace twinproof::cli {

/// Whether to colour what goes to this descriptor: a terminal, and no NO_COLOR.
bool wants_colour(int descriptor);

/// A run's progress on standard error: a line for each finished entry and each wait, and on a terminal one
/// more, rewritten in place, for what is running now.
class Progress final : public run::Observer {
 public:
  Progress();

  void started(size_t entries) override { entries_ = entries; }
  void working(const std::string& row, const std::string& backend, const std::string& on) override;
  void waiting(const std::string& row, const std::string& backend, const std::string& message) override;
  void finished(const report::EntryResult& result) override;
  void say(const std::string& line) override;

 private:
  /// Prints `line`, if there is one, above the status line.
  void show(const std::string& line) const;

  std::mutex mutex_;
  size_t entries_ = 0;
  size_t done_ = 0;
  bool on_terminal_;
  std::map<std::string, std::string> running_;  // by backend
};

}  // namespace twinproof::cli

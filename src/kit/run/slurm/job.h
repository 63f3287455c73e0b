// A run and one of its Slurm jobs talk through the folder <out>/.slurm/<number>. The run writes an order
// there. The job fills its entries' folders in <out>, and leaves its own log and reports beside the order.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "kit/run/shards/shard.h"

namespace twinproof::run {

struct Order {
  std::string fingerprint;
  /// This maps each entry's folder to the hash that --resume must find unchanged to keep its result.
  std::map<std::string, std::string> recipes;
};

class JobFolder {
 public:
  static constexpr const char* kLogFile = "log.txt";

  explicit JobFolder(std::filesystem::path path) : path_(std::move(path)) {}

  /// Returns the job folders of a result folder that have an order, by number.
  static std::map<size_t, JobFolder> all_in(const std::filesystem::path& out);

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path out() const { return path_.parent_path().parent_path(); }

  void write_order(const Order& order) const;
  Order order() const;
  /// Returns the positions of the entries that the order names. Throws if it is for other work.
  std::vector<size_t> places_in(const Work& work) const;

  /// Returns nothing unless the job ran to its end.
  std::optional<report::RunResult> result() const;
  void discard_result() const;
  /// Returns the end of what the job printed, or nothing if it never started.
  std::optional<std::string> log_tail() const;

 private:
  std::filesystem::path path_;
};

}  // namespace twinproof::run

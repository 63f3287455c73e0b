#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "graph/operations.h"

namespace twinproof::graph {

/// A key that is null counts as absent. Each getter throws Error, naming the place, for a value of another
/// type, and for an absent one unless it has a fallback.
class Fields {
 public:
  /// `place` is a text such as "nodes[1].inputs", or is empty for the graph itself.
  Fields(const nlohmann::json& object, std::string place);

  const std::string& place() const { return place_; }
  std::string place_of(const std::string& key) const;
  std::vector<std::string> keys() const;

  bool has(const std::string& key) const;
  bool has_list(const std::string& key) const;
  /// Returns whether the key is present, and neither false nor zero.
  bool is_set(const std::string& key) const;

  bool flag(const std::string& key) const;
  int64_t whole(const std::string& key, std::optional<int64_t> fallback = {}) const;
  double number(const std::string& key, std::optional<double> fallback = {}) const;
  std::string text(const std::string& key, const char* fallback = nullptr) const;
  Dims wholes(const std::string& key) const;
  std::vector<std::string> texts(const std::string& key) const;
  Fields object(const std::string& key) const;
  std::vector<Fields> objects(const std::string& key) const;

  [[noreturn]] void fail(const std::string& key, const std::string& problem) const;

 private:
  const nlohmann::json& required(const std::string& key) const;

  const nlohmann::json* object_;
  std::string place_;
};

}  // namespace twinproof::graph

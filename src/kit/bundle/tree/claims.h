// A support claim promises that an engine accepts a graph on an architecture and a platform.
#pragma once

#include <filesystem>
#include <set>
#include <string>

#include "kit/bundle/tree/tree.h"

namespace twinproof::bundle {

struct Claim {
  /// This is a sweep's case, and is empty for a single graph.
  std::string id;
  std::string engine;
  std::string architecture;
  std::string platform;

  friend auto operator<=>(const Claim&, const Claim&) = default;
};

std::filesystem::path claims_file(const Test& test);

/// Returns the claims of the test's file, which need not exist. Throws, naming it and the place, if it is
/// malformed.
std::set<Claim> read_claims(const Test& test);

}  // namespace twinproof::bundle

#include "cluster/tested_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "host/text.h"

namespace twinproof::cluster {
namespace {

/// What each machine has of its own, and what each shard or job makes for itself.
bool may_differ(const std::string& name) {
  constexpr std::array kStarts = {"/bin/",     "/sbin/",     "/lib/",       "/lib64/",  "/usr/bin/",
                                  "/usr/lib/", "/usr/sbin/", "/usr/lib64/", "{scratch}"};
  return std::ranges::any_of(kStarts, [&](const char* start) { return name.starts_with(start); });
}

}  // namespace

void TestedFiles::add(const report::EntryResult& entry, const report::HostRecord& machine) {
  const bool is_committed = !machine.commit.empty() && !machine.dirty;
  for (const auto& [name, hash] : entry.files) {
    const bool is_built = name.starts_with("{build}");
    if (!is_built && (is_committed || may_differ(name))) continue;
    const std::string file = is_built ? fmt::format("{} for {}", name, entry.backend) : name;
    const FirstUse& first = first_uses_.try_emplace(file, FirstUse{hash, entry.ran_in}).first->second;
    if (first.hash != hash && first.ran_in != entry.ran_in)
      differing_.try_emplace(file, fmt::format("{} and {}", first.ran_in, entry.ran_in));
  }
}

std::optional<std::string> TestedFiles::warning() const {
  if (differing_.empty()) return std::nullopt;
  const auto& [file, places] = *differing_.begin();
  return host::one_line(
      fmt::format("warning: this is no verdict on one build: {} differs between {} ({} in all)", file, places,
                  host::counted(differing_.size(), "such file")));
}

}  // namespace twinproof::cluster

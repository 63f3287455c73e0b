#include "kit/run/shards/tested_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace twinproof::run {

bool is_system_file(const std::string& name) {
  constexpr std::array kPatterns = {"/bin/*",        "/sbin/*",      "/lib/*",      "/lib64/*",
                                    "/usr/bin/*",    "/usr/lib/*",   "/usr/sbin/*", "/usr/lib64/*",
                                    "*/libcuda.so*", "*/libnvidia-*"};
  return std::ranges::any_of(kPatterns,
                             [&](const char* pattern) { return base::matches_glob(pattern, name); });
}

void TestedFiles::add(const report::EntryResult& entry, const std::string& name, const std::string& hash) {
  if (is_system_file(name) || name.starts_with("{scratch}")) return;
  const FirstUse& first =
      first_uses_.try_emplace({entry.backend, name}, FirstUse{hash, entry.ran_in}).first->second;
  if (first.hash == hash || first.ran_in == entry.ran_in) return;
  differences_.try_emplace(
      entry.backend, base::one_line(fmt::format("{} for {} differs between {} and {}", name, entry.backend,
                                                first.ran_in, entry.ran_in)));
}

void TestedFiles::add(const report::EntryResult& entry, const report::HostRecord& machine) {
  for (const auto& [name, hash] : entry.files) {
    // A folder's hash is of its files' times, which no two copies share. A result without a time is from the
    // first release, which did not mark folders or the files that a run made.
    const bool is_comparable = entry.time.empty()
                                   ? name.starts_with("{build}")
                                   : !name.ends_with('/') && std::ranges::count(entry.made, name) == 0;
    if (is_comparable) add(entry, name, hash);
  }
  const auto backend = machine.backends.find(entry.backend);
  const std::pair part(entry.backend, entry.ran_in);
  if (backend == machine.backends.end() || std::exchange(last_part_, part) == part) return;
  for (const auto& [name, hash] : backend->second.code) add(entry, name, hash);
}

std::optional<std::string> TestedFiles::difference(const std::string& backend) const {
  return differences_.contains(backend) ? std::optional(differences_.at(backend)) : std::nullopt;
}

}  // namespace twinproof::run

// The descriptors that a program is started with.
#pragma once

#include <filesystem>
#include <optional>

namespace twinproof::base {

/// Gives each of descriptors 0 to 2 that is closed a stand-in, so that no file of ours takes its number.
/// Reading input and writing output still fail, and messages are dropped. Children find it closed.
void reserve_standard_streams();

/// Where the symbolic links at the end of `path` lead, whether or not a file is there. It stops at a name in
/// /proc/PID/fd, which stands for an open file and not for a path.
std::filesystem::path link_target(const std::filesystem::path& path);

struct NamedDescriptor {
  int number = 0;
  bool is_own = false;  // as opposed to another process's
};

/// The descriptor that a name such as /dev/stdout or /dev/fd/3, or a link to one, stands for.
std::optional<NamedDescriptor> descriptor_named(const std::filesystem::path& path);

/// Whether `descriptor` is a pipe or a socket whose reader has gone.
bool has_lost_its_reader(int descriptor);

}  // namespace twinproof::base

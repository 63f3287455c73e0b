// These look after the folder of one entry, such as "vif/cuda", inside a result folder.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace twinproof::report {

/// Turns a user's name into one harmless component of a path. Different names stay different.
std::string file_name(std::string_view name);

/// Throws if the entry's files could not be written there without harm: `name` is not one that twinproof
/// gives, a part of its path is a link or a file, or somebody else's file has the name of the log, the result
/// or one of `outputs`.
void check_entry_folder(const std::filesystem::path& out, const std::filesystem::path& name,
                        const std::vector<std::string>& outputs = {});

/// Checks the folder, and removes what an earlier run wrote there, which must not pass for this run's: the
/// log, the result, the outputs that it names, `outputs`, and a test's tensors. The folder goes too if that
/// empties it.
void clear_entry_folder(const std::filesystem::path& out, const std::filesystem::path& name,
                        const std::vector<std::string>& outputs = {});

/// Clears the folder, and copies the one of that name from the result folder `from`, if that has one.
void copy_entry_folder(const std::filesystem::path& from, const std::filesystem::path& out,
                       const std::filesystem::path& name);

}  // namespace twinproof::report

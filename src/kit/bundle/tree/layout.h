// These functions say where the format's convention puts a bundle's files, and what it calls them.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <vector>

#include "kit/bundle/tree/case.h"

namespace twinproof::bundle {

/// Returns a single graph as it would be in `folder`/Name/, or in `folder`/Op/Layout/DataType/Name/ if
/// `folder` is a tier.
Case place_of(Case loaded, const std::filesystem::path& folder);

/// Says which folders of a test's path name another operation, layout or type than its graph has. A folder
/// may also have a name that says nothing.
std::vector<std::string> misleading_folders(const Case& loaded);

/// Returns the pointer for a sweep's case that names none yet.
std::filesystem::path usual_pointer(const Test& test);

/// Returns a test's sidecar files and, last, its graph or its sweep, whether or not they exist.
std::vector<std::filesystem::path> files_for_git(const Test& test);

/// Returns the uid in a name that is `start`, then "tensor<uid>.bin".
std::optional<graph::Uid> uid_in(const std::filesystem::path& file, const std::string& start);

/// Returns whether a file should have a pointer: tensor<uid>.bin, Name.tensor<uid>.bin, or any .bin beside a
/// pointer.
bool is_tensor_data(const std::filesystem::path& file, bool is_beside_pointer);

/// Returns "Name.tensor" for "Name.tensors.dvc", with its folder, and "" for a pointer that is no bundle's.
std::string tensor_prefix(const std::filesystem::path& pointer);

/// Finds tensors' files. A folder is listed once, however many bundles it has.
class TensorFinder {
 public:
  /// Returns the files of `folder` in whose names `uid_in` finds a uid.
  std::map<graph::Uid, std::filesystem::path> files_in(const std::filesystem::path& folder,
                                                       const std::string& start);

 private:
  std::map<std::filesystem::path, std::set<std::string>> names_;
};

}  // namespace twinproof::bundle

#include "kit/dvc/commands/project.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/ascii.h"
#include "base/text.h"
#include "kit/dvc/commands/git.h"
#include "kit/dvc/format/ignore.h"
#include "twinproof/error.h"

namespace twinproof::dvc {
namespace fs = std::filesystem;
namespace {

bool is_link(const std::string& path) {
  struct stat status = {};
  return ::lstat(path.c_str(), &status) == 0 && S_ISLNK(status.st_mode);
}

}  // namespace

fs::path real_path(const fs::path& path) {
  const fs::path whole = fs::absolute(path);
  if (std::error_code absent; fs::is_directory(whole, absent)) return fs::canonical(whole);
  const fs::path named = whole.has_filename() ? whole : whole.parent_path();
  return fs::weakly_canonical(named.parent_path()) / named.filename();
}

fs::path root_of(const fs::path& path) {
  if (auto root = folder_with(real_path(path), ".dvc")) return std::move(*root);
  throw Error(fmt::format("there is no .dvc/ at or above {}; `twinproof bundle init FOLDER` makes one",
                          path.string()));
}

Project::Project(fs::path root)
    : root_(std::move(root)),
      config_(root_),
      hashes_(root_ / ".dvc/tmp/twinproof-hashes"),
      cache_(real_path(config_.cache_folder()),
             config_.shares_cache() ? ObjectFolder::Role::kGroupCache : ObjectFolder::Role::kCache, hashes_) {
}

void Project::lock(const std::function<void(const std::string&)>& waiting) {
  if (lock_) return;
  const fs::path file = root_ / ".dvc/tmp/lock";
  bool has_told = !waiting;
  const auto wait = [&](const std::string& holder) {
    if (!std::exchange(has_told, true)) waiting(holder);
    return true;
  };
  lock_ = config_.locks_by_link() ? base::LinkLock::acquire(file, wait)
                                  : base::lock_on_any_file_system(file, wait);
}

Remote& Project::remote(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  if (!remotes_.contains(name)) remotes_.emplace(name, open_remote(config_.remote(name), hashes_));
  return *remotes_.at(name);
}

void Project::with_remote(const std::string& name, const std::function<void(Remote&)>& work) {
  config_.remote(name);
  try {
    work(remote(name));
  } catch (const Error& error) {
    throw Error(fmt::format("remote '{}': {}", name, error.what()));
  }
}

void Project::settle_remotes() {
  for (const auto& [name, opened] : remotes_) opened->settle();
}

std::string Project::real_folder(const std::string& folder) const {
  if (folder.empty()) return "";
  if (const auto known = real_folders_.find(folder); known != real_folders_.end()) return known->second;
  const size_t slash = folder.rfind('/');
  std::string real = real_folder(folder.substr(0, slash)) + folder.substr(slash);
  if (is_link(real)) real = fs::weakly_canonical(real);
  return real_folders_[folder] = real == "/" ? "" : real;
}

fs::path Project::confined(const fs::path& path) const {
  const auto is_workspace = [&](const fs::path& real) {
    if (real.native() == root_.native() || !base::is_within(real, root_) ||
        base::is_within(real, cache_.root()))
      return false;
    const std::string inner = base::lower_case(real.native().substr(root_.native().size())) + "/";
    return inner.find("/.git/") == std::string::npos && inner.find("/.dvc/") == std::string::npos;
  };
  const auto require = [](bool is_inside, const fs::path& place) {
    if (!is_inside) throw Error(fmt::format("{} is outside the repository's workspace", place.string()));
  };
  const std::string& text = path.native();
  fs::path real;
  if (text.starts_with('/') && !text.ends_with('/') && (text + "/").find("./") == std::string::npos &&
      text.find("//") == std::string::npos) {
    const std::scoped_lock lock(folders_mutex_);
    real = real_folder(text.substr(0, text.rfind('/'))) + text.substr(text.rfind('/'));
  } else {
    real = real_path(path);
  }
  if (is_link(real)) {
    real = real_path(real);
    // dvc can be set to check out links into the cache.
    const fs::path target = fs::weakly_canonical(real);
    require(is_workspace(target) || base::is_within(target, cache_.root()), target);
  }
  require(is_workspace(real), real);
  return real;
}

Listing Project::listing_of(const fs::path& folder, Hashing hashing) {
  Listing listing;
  for (const fs::path& file : files_below(root_, folder, Walk::kData)) {
    if (base::StagedFile::is_leftover(file)) continue;
    const std::optional<std::string> md5 = cached_md5(hashes_, confined(file), hashing);
    if (!md5) throw Error(file.string() + " is a link to nothing");
    listing[file.lexically_relative(folder)] = *md5;
  }
  return listing;
}

std::optional<std::string> Project::hash_of(const fs::path& path, Hashing hashing) {
  const std::optional<base::FileVersion> version = base::FileVersion::of(path);
  if (!version) return std::nullopt;
  if (auto known = hashes_.known(path, *version, hashing)) return known;
  if (fs::is_directory(path)) return md5_of(listing_text(listing_of(path, hashing))) + ".dir";
  return cached_md5(hashes_, path, hashing);
}

bool Project::ensure_cached(const Object& object, const fs::path& file) {
  if (cache_.has_intact(object)) return true;
  return fs::is_regular_file(file) && cached_md5(hashes_, file, object.hashing) == object.md5 &&
         cache_.upload(object, file, [](size_t) {});
}

bool Project::is_saved(const fs::path& file) {
  const std::string md5 = md5_of_file(file);
  const auto is_copy = [&](const Object& object) {
    if (!cache_.has_name(object) || md5_of_file(cache_.path_of(object)) != md5) return false;
    // An object that is only a link to this file would go with it.
    if (fs::is_symlink(cache_.path_of(object)) && fs::equivalent(cache_.path_of(object), file)) return false;
    base::flush_path(cache_.path_of(object));
    return true;
  };
  return is_copy({md5}) || is_copy({md5_of_file(file, Hashing::kLegacyMd5), Hashing::kLegacyMd5});
}

}  // namespace twinproof::dvc

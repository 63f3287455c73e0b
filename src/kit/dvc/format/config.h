// This reads dvc's settings, and the INI files that hold them and AWS's. Values may be secrets, so no message
// repeats one.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace twinproof::dvc {

class Section {
 public:
  void set(const std::string& key, std::string value, const std::filesystem::path& file);

  /// Returns "" for an absent key, as `path` does.
  std::string text(const std::string& key) const;
  bool flag(const std::string& key, bool otherwise = false) const;
  /// A relative path starts at the folder of the file that set it.
  std::filesystem::path path(const std::string& key) const;

  /// Throws for any other key.
  void require_only(const std::vector<std::string>& known) const;

 private:
  struct Setting {
    std::string value;
    std::filesystem::path file;
  };

  std::map<std::string, Setting> settings_;
};

using Sections = std::map<std::string, Section>;

/// dvc's values may be quoted and followed by a comment, and its names have no case. AWS's values run to the
/// end of the line, and on through indented lines. Below a key without a value, those are keys named
/// "OUTER.INNER".
enum class Dialect : uint8_t { kDvc, kAws };

/// Adds a file, if it exists, to `sections`, key by key.
void read_ini(const std::filesystem::path& file, Dialect dialect, Sections& sections);

/// The settings come from the system's file, the user's, .dvc/config and .dvc/config.local. Later ones win.
class Config {
 public:
  explicit Config(const std::filesystem::path& root);

  /// Returns "" if there is none.
  std::string default_remote() const;
  std::vector<std::string> remote_names() const;
  /// Throws if there is no such remote.
  const Section& remote(const std::string& name) const;
  const std::filesystem::path& cache_folder() const { return cache_folder_; }
  /// Returns whether `cache.shared` is `group`.
  bool shares_cache() const;
  bool locks_by_link() const { return sections_.at("core").flag("hardlink_lock"); }

 private:
  Sections sections_;
  std::filesystem::path cache_folder_;
};

/// Makes `root` a dvc project if it is none, with `url` as its remote `name`, and as its default if it has
/// none. The rest of .dvc/config stays as it is.
void add_remote(const std::filesystem::path& root, const std::string& name, const std::string& url);

/// Returns an environment variable's value, or `otherwise` if it is unset or empty.
std::string variable(const char* name, const std::string& otherwise = "");

}  // namespace twinproof::dvc

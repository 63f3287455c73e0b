// This catalogue lists the models that Netflix publishes, and finds or fetches their files.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/http.h"

namespace twinproof::video {

/// The root of the upstream repository at the tag whose files the hashes below describe.
constexpr const char* kUpstreamModelUrl = "https://raw.githubusercontent.com/Netflix/vmaf/v3.2.0";

struct PublishedModel {
  std::string_view version;
  std::string_view subfolder;  // It lies in the upstream model folder, and may be empty.
  std::string_view use;
  std::string_view sha256;

  /// The path starts at the upstream model folder.
  std::filesystem::path upstream_path() const;
  std::filesystem::path cached_path() const;
  bool is_held_by(const std::filesystem::path& file) const;

  /// Downloads the model into the cache, and throws unless it has the published hash. A file that is in the
  /// way may be the user's own model, so it is renamed, and its new name is returned.
  std::optional<std::string> fetch(base::HttpClient& client, std::string base_url) const;
};

std::span<const PublishedModel> published_models();

/// Throws, with the nearest name, if there is none of this version.
const PublishedModel& published_model(std::string_view version);

/// Finds the first VERSION.json in the folders of TWINPROOF_MODEL_PATH, which may have upstream's subfolders,
/// or else in the cache. The version need not be a published one.
std::optional<std::filesystem::path> find_model(const std::string& version);

/// Works as `find_model` does, but throws, saying how to get the file, if there is none or if it is not the
/// published one.
std::filesystem::path require_model(const std::string& version);

}  // namespace twinproof::video

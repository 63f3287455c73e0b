// The models that Netflix publishes, and where their files are on this machine.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace twinproof::video {

/// The root of the upstream repository at the tag whose files the hashes below describe.
constexpr const char* kUpstreamModelUrl = "https://raw.githubusercontent.com/Netflix/vmaf/v3.2.0";

struct PublishedModel {
  std::string_view version;
  std::string_view subfolder;  // of the upstream model folder; empty for none
  std::string_view use;
  std::string_view sha256;

  /// From the upstream model folder.
  std::filesystem::path upstream_path() const;
  std::filesystem::path cached_path() const;
};

std::span<const PublishedModel> published_models();

/// Throws, with the nearest name, if there is none of this version.
const PublishedModel& published_model(std::string_view version);

/// The first VERSION.json in the folders of TWINPROOF_MODEL_PATH, which may have upstream's subfolders, or
/// else in the cache. The version need not be a published one.
std::optional<std::filesystem::path> find_model(const std::string& version);

/// As `find_model`, but throws, saying how to get the file.
std::filesystem::path require_model(const std::string& version);

}  // namespace twinproof::video

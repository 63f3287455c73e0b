#include "kernels/video/models/model_catalog.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/files.h"
#include "base/sha256.h"
#include "base/text.h"
#include "twinproof/error.h"

namespace twinproof::video {
namespace fs = std::filesystem;
namespace {

constexpr auto kPublishedModels = std::to_array<PublishedModel>({
    {"vmaf_v0.6.1", "", "1080p; the default",
     "5950d61fa1f861bd45d8149d80539ed9f3376cfc2495b8f0fa8e9f57cb131ee3"},
    {"vmaf_v0.6.1neg", "", "1080p, no gain from enhancement",
     "1fcda193aaa2a3136471b7516b3c5dc344546c05fcde2d58609f8c60a2387392"},
    {"vmaf_4k_v0.6.1", "", "2160p", "73b187001309703c89d57cf58baab01660bd11e4ea6fac62bc064c5f5da6dac8"},
    {"vmaf_4k_v0.6.1neg", "", "2160p, no gain from enhancement",
     "f92048bf94401a5b915f551eb248709275c61df5f20d062a3ae010dcf4d4e8fc"},
    {"vmaf_b_v0.6.3", "", "1080p, with a 95% interval",
     "34f620dbaff662fe7d33dd80326553c2cc3910e4135349ba4c367171d3a3cfbd"},
    {"vmaf_float_v0.6.1", "", "1080p, float features",
     "26573aa333346f1109226e7283969e8b3581119a1ab7f18897767351dd963ff8"},
    {"vmaf_float_v0.6.1neg", "", "1080p, float features, no gain",
     "8ac8e9bd6153e57fed4e9809c49711ea7654da2a14ea701423187905e914597a"},
    {"vmaf_float_4k_v0.6.1", "", "2160p, float features",
     "2af34f3068174720a35126807dbe8d0b19c5143fee328a9fc2331c15c54e4433"},
    {"vmaf_float_b_v0.6.3", "", "1080p, float features, interval",
     "e32df73119386b124836910956fe8e0b0583a35638d2c518719e5a5069d0248b"},
    {"vmaf_v1.0.16_3d0h", "vmaf_v1.0.16", "1080p at 3 heights",
     "e4cf8c147e1368b35497d772920bc92f98c1ad7853c1033d8a836947f427140e"},
    {"vmaf_v1.0.16_5d0h", "vmaf_v1.0.16", "Phone",
     "64e12d9c1e4ed5d79da7fa515b82fac7247a9e2ccc91e0ebce31d05489500385"},
    {"vmaf_v1.0.16_1d5h_2160", "vmaf_v1.0.16", "2160p at 1.5 heights",
     "634d36e0502cb797384726cdd1a106a2c207827595a9e4958d3dae1bd517b139"},
    {"vmaf_v1.0.16_3d0h_2160", "vmaf_v1.0.16", "2160p at 3 heights",
     "77f552fd8d5b6c6a2166bfc4470c9368ec68d2425ed40f1cc235b0cc500f33c2"},
    {"vmaf_v1.0.16_hfr_3d0h", "vmaf_v1.0.16_hfr", "1080p at 3 heights, high frame rate",
     "dcfdfab1c00685c1e5f75b6f1078bb4a44c722654e4de090fa5c66784c75241b"},
    {"vmaf_v1.0.16_hfr_5d0h", "vmaf_v1.0.16_hfr", "Phone, high frame rate",
     "590f612c87df94badca58e563b318fa9958eac631ab8aadd73bff8cc1adfc515"},
    {"vmaf_v1.0.16_hfr_1d5h_2160", "vmaf_v1.0.16_hfr", "2160p at 1.5 heights, high frame rate",
     "0371db55d3de81a760125f6d65eb4386f1d38af6cf1d00c2f48158e3596246d4"},
    {"vmaf_v1.0.16_hfr_3d0h_2160", "vmaf_v1.0.16_hfr", "2160p at 3 heights, high frame rate",
     "1bc502f00aeee11433e2d09468186bbf1bbce56ee650c9bade06c7435ebdd4db"},
});

const PublishedModel* published_or_null(std::string_view version) {
  const auto* model = std::ranges::find(kPublishedModels, version, &PublishedModel::version);
  return model == kPublishedModels.end() ? nullptr : model;
}

std::string nearest_version(std::string_view version) {
  std::vector<std::string> versions;
  versions.reserve(kPublishedModels.size());
  for (const PublishedModel& model : kPublishedModels) versions.emplace_back(model.version);
  return base::suggest(version, versions);
}

fs::path model_cache() { return base::cache_folder() / "models"; }

std::vector<std::string> model_folders() {
  std::vector<std::string> folders = base::split(base::environment("TWINPROOF_MODEL_PATH").value_or(""), ':');
  std::erase(folders, "");
  folders.push_back(model_cache());
  return folders;
}

/// Leaves out the user name and password that a mirror's URL may hold.
std::string printable_url(std::string url) {
  const size_t scheme_end = url.find("://");
  const size_t start = scheme_end == std::string::npos ? 0 : scheme_end + 3;
  if (const size_t at = url.rfind('@', url.find('/', start)); at != std::string::npos && at >= start)
    url.erase(start, at + 1 - start);
  return base::one_line(url);
}

}  // namespace

fs::path PublishedModel::upstream_path() const {
  return fs::path(subfolder) / fmt::format("{}.json", version);
}
fs::path PublishedModel::cached_path() const { return model_cache() / upstream_path().filename(); }

bool PublishedModel::is_held_by(const fs::path& file) const {
  try {
    std::string text = base::read_file(file);
    std::erase(text, '\r');  // Git on Windows adds these, and no published file has one.
    return base::sha256(text) == sha256;
  } catch (const Error&) {
    return false;
  }
}

std::optional<std::string> PublishedModel::fetch(base::HttpClient& client, std::string base_url) const {
  constexpr size_t kLargestBytes = 16 << 20;  // The collections have 0.4 MB.
  while (base_url.ends_with('/')) base_url.pop_back();
  const std::string url = fmt::format("{}/model/{}", base_url, upstream_path().string());
  base::make_folders(model_cache());
  std::string bytes;
  try {
    bytes = client.get(url, kLargestBytes);
    if (const std::string hash = base::sha256(bytes); hash != sha256)
      throw Error(fmt::format("its SHA-256 is {}, and the published file's is {}", hash, sha256));
  } catch (const Error& error) {
    throw Error(fmt::format("could not fetch {}: {}; try again, or name a mirror with --base-url",
                            printable_url(url), error.what()));
  }
  const fs::path file = cached_path();
  std::optional<std::string> kept;
  for (int n = 1; exists(fs::symlink_status(kept.value_or(file))); ++n)
    kept = file.native() + (n == 1 ? ".old" : fmt::format(".old{}", n));
  if (kept) fs::rename(file, *kept);
  base::write_file(file, bytes);
  return kept;
}

std::span<const PublishedModel> published_models() { return kPublishedModels; }

const PublishedModel& published_model(std::string_view version) {
  if (const PublishedModel* model = published_or_null(version)) return *model;
  throw Error(fmt::format("no model '{}' is published; {}", version, nearest_version(version)));
}

std::optional<fs::path> find_model(const std::string& version) {
  std::vector<fs::path> names = {version + ".json"};
  if (const PublishedModel* model = published_or_null(version)) names.push_back(model->upstream_path());
  for (const fs::path folder : model_folders()) {
    for (const fs::path& name : names) {
      if (std::error_code unreadable; fs::exists(folder / name, unreadable)) return folder / name;
    }
  }
  return std::nullopt;
}

fs::path require_model(const std::string& version) {
  if (std::optional<fs::path> file = find_model(version)) {
    const PublishedModel* published = published_or_null(version);
    if (published == nullptr || published->is_held_by(*file)) return std::move(*file);
    base::read_file(*file);  // A file that cannot be read says so.
    throw Error(
        fmt::format("{} is not the published model of that name; give it with path= if that is meant, or "
                    "remove it and run `twinproof models fetch {}`",
                    file->string(), version));
  }
  const std::string absent = fmt::format("no {}.json in {}", version, fmt::join(model_folders(), ", "));
  if (published_or_null(version) == nullptr) {
    throw Error(fmt::format("{}, and `twinproof models fetch` knows no such version; {}", absent,
                            nearest_version(version)));
  }
  throw Error(fmt::format(
      "{}; run `twinproof models fetch {}`, or add its folder to TWINPROOF_MODEL_PATH, or give -n to score "
      "without a model",
      absent, version));
}

}  // namespace twinproof::video

#include <fmt/format.h>

#include "cli/parser.h"
#include "host/files.h"
#include "host/http.h"
#include "host/sha256.h"
#include "host/text.h"
#include "twinproof/error.h"
#include "video/model_catalog.h"

namespace twinproof::cli {
namespace {

using video::PublishedModel;

constexpr size_t kLargestModelBytes = 16 << 20;  // the collections have 0.4 MB

bool is_published_file(const std::filesystem::path& file, const PublishedModel& model) {
  try {
    return host::sha256(host::read_file(file)) == model.sha256;
  } catch (const Error&) {
    return false;
  }
}

void list_models(const std::vector<PublishedModel>& models) {
  constexpr const char* kRow = "{:<26}  {:<37}  {}\n";
  fmt::print(kRow, "Version", "For", "File");
  for (const PublishedModel& model : models) {
    const auto file = video::find_model(std::string(model.version));
    std::string state = file ? host::one_line(file->string()) : "not fetched";
    if (file && !is_published_file(*file, model)) state += " (differs from the published file)";
    fmt::print(kRow, model.version, model.use, state);
  }
}

/// Without the user name and password that a mirror's URL may hold.
std::string printable_url(std::string url) {
  const size_t scheme_end = url.find("://");
  const size_t start = scheme_end == std::string::npos ? 0 : scheme_end + 3;
  if (const size_t at = url.rfind('@', url.find('/', start)); at != std::string::npos && at >= start)
    url.erase(start, at + 1 - start);
  return host::one_line(url);
}

std::string download_model(host::HttpClient& client, const std::string& base_url,
                           const PublishedModel& model) {
  const std::string url = fmt::format("{}/model/{}", base_url, model.upstream_path().string());
  try {
    std::string bytes = client.get(url, kLargestModelBytes);
    if (const std::string hash = host::sha256(bytes); hash != model.sha256)
      throw Error(fmt::format("its SHA-256 is {}, and the published file's is {}", hash, model.sha256));
    return bytes;
  } catch (const Error& error) {
    throw Error(fmt::format("could not fetch {}: {}; try again, or name a mirror with --base-url",
                            printable_url(url), error.what()));
  }
}

/// A file that differs from the published one may be a user's own model, or a link to one.
void set_aside(const std::filesystem::path& file) {
  const auto is_taken = [](const std::filesystem::path& path) { return exists(symlink_status(path)); };
  if (!is_taken(file)) return;
  std::string name = file.native() + ".old";
  for (int n = 2; is_taken(name); ++n) name = fmt::format("{}.old{}", file.native(), n);
  std::filesystem::rename(file, name);
  fmt::print(stderr, "{} differed from the published file, and is now {}\n", host::one_line(file.string()),
             host::one_line(name));
}

void fetch_models(const std::vector<PublishedModel>& models, std::string base_url) {
  while (base_url.ends_with('/')) base_url.pop_back();
  std::optional<host::HttpClient> client;
  for (const PublishedModel& model : models) {
    const std::filesystem::path path = model.cached_path();
    const bool is_cached = is_published_file(path, model);
    if (!is_cached) {
      if (!client) client.emplace();
      host::make_folders(path.parent_path());
      const std::string bytes = download_model(*client, base_url, model);
      set_aside(path);
      host::write_file(path, bytes);
    }
    fmt::print("{} {}\n", is_cached ? "present" : "fetched", host::one_line(path.string()));
    if (std::fflush(stdout) != 0) throw Error("could not write to standard output", errno);
  }
}

}  // namespace

int models(Arguments arguments) {
  std::string action;
  std::vector<std::string> versions;
  std::string base_url = host::environment("TWINPROOF_MODEL_URL").value_or("");
  if (base_url.empty()) base_url = video::kUpstreamModelUrl;

  Parser parser(
      "models",
      "List Netflix's VMAF models, or fetch them into the cache, each checked against its SHA-256.\n"
      "`score` looks in the folders of TWINPROOF_MODEL_PATH first, and then in the cache.",
      "twinproof models fetch vmaf_v0.6.1 vmaf_v1.0.16_3d0h");
  parser.text("ACTION", "list|fetch", action, "Only fetch uses the network");
  parser.rest("VERSION", "NAME", versions, "Default: all of them");
  parser.text("--base-url", "URL", base_url,
              fmt::format("Where model/ is. Default: TWINPROOF_MODEL_URL, or {}", video::kUpstreamModelUrl));
  if (!parser.parse(arguments)) return kFine;
  if (action.empty()) throw Error("give list or fetch; see twinproof models --help");
  if (action != "list" && action != "fetch")
    throw Error(fmt::format("unknown action '{}'; {}", action, host::suggest(action, {"list", "fetch"})));

  std::vector<PublishedModel> chosen(versions.size());
  for (size_t i = 0; i < versions.size(); ++i) chosen[i] = video::published_model(versions[i]);
  if (chosen.empty()) chosen.assign(video::published_models().begin(), video::published_models().end());
  if (action == "list") {
    list_models(chosen);
  } else {
    fetch_models(chosen, base_url);
  }
  return kFine;
}

}  // namespace twinproof::cli

#include <fmt/format.h>

#include "base/files.h"
#include "base/text.h"
#include "cli/common/parser.h"
#include "kernels/video/models/model_catalog.h"
#include "twinproof/error.h"

namespace twinproof::cli {
namespace {

using video::PublishedModel;

void list_models(const std::vector<PublishedModel>& models) {
  constexpr const char* kRow = "{:<26}  {:<37}  {}\n";
  fmt::print(kRow, "Version", "For", "File");
  for (const PublishedModel& model : models) {
    const auto file = video::find_model(std::string(model.version));
    std::string state = file ? base::one_line(file->string()) : "not fetched";
    if (file && !model.is_held_by(*file)) state += " (differs from the published file)";
    fmt::print(kRow, model.version, model.use, state);
  }
}

void fetch_models(const std::vector<PublishedModel>& models, const std::string& base_url) {
  std::optional<base::HttpClient> client;
  for (const PublishedModel& model : models) {
    const std::string path = base::one_line(model.cached_path().string());
    const bool is_cached = model.is_held_by(model.cached_path());
    if (!is_cached) {
      if (const auto kept = model.fetch(client ? *client : client.emplace(), base_url))
        fmt::print(stderr, "{} differed from the published file, and is now {}\n", path,
                   base::one_line(*kept));
    }
    fmt::print("{} {}\n", is_cached ? "present" : "fetched", path);
    if (std::fflush(stdout) != 0) throw Error("could not write to standard output", errno);
  }
}

}  // namespace

int models(Arguments arguments) {
  std::string action;
  std::vector<std::string> versions;
  std::string base_url = base::environment("TWINPROOF_MODEL_URL").value_or("");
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
    throw Error(fmt::format("unknown action '{}'; {}", action, base::suggest(action, {"list", "fetch"})));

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

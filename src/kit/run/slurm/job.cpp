#include "kit/run/slurm/job.h"

#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"
#include "kit/report/formats.h"
#include "kit/report/result_folder.h"
#include "twinproof/error.h"

namespace twinproof::run {
namespace fs = std::filesystem;
namespace {

constexpr const char* kOrderFile = "order.json";
constexpr int kOrderVersion = 1;

}  // namespace

std::map<size_t, JobFolder> JobFolder::all_in(const fs::path& out) {
  std::map<size_t, JobFolder> folders;
  std::error_code none_yet;
  for (const fs::directory_entry& item :
       fs::directory_iterator(report::ResultFolder::jobs_of(out), none_yet)) {
    const auto number = base::parse_number<size_t>(item.path().filename().native());
    if (number && fs::exists(item.path() / kOrderFile)) folders.emplace(*number, item.path());
  }
  return folders;
}

void JobFolder::write_order(const Order& order) const {
  const base::Json root = {
      {"version", kOrderVersion}, {"fingerprint", order.fingerprint}, {"stamps", order.recipes}};
  base::make_folders(path_);
  base::write_file(path_ / kOrderFile, root.dump(1) + "\n");
}

Order JobFolder::order() const {
  const fs::path file = path_ / kOrderFile;
  const std::string text = base::read_file(file);
  try {
    const base::Json root = base::parse_json(text);
    if (root.at("version") != kOrderVersion) throw Error("it is from another version of twinproof");
    return {root.at("fingerprint").get<std::string>(), root.at("stamps").get<decltype(Order::recipes)>()};
  } catch (const std::exception& error) {
    throw Error(fmt::format("{}: {}", file.string(), error.what()));
  }
}

std::vector<size_t> JobFolder::places_in(const Work& work) const {
  const Order wanted = order();
  if (wanted.fingerprint != work.fingerprint)
    throw Error("the ledger, the bundles or twinproof changed after the job was submitted");
  std::vector<size_t> places;
  for (size_t place = 0; place < work.entries.size(); ++place) {
    if (wanted.recipes.contains(work.entries[place].folder)) places.push_back(place);
  }
  return places;
}

std::optional<report::RunResult> JobFolder::result() const {
  try {
    report::RunResult run = report::parse_json(base::read_file(path_ / report::kResultsFile));
    if (run.interrupted) return std::nullopt;
    return run;
  } catch (const Error&) {
    return std::nullopt;
  }
}

void JobFolder::discard_result() const { fs::remove(path_ / report::kResultsFile); }

std::optional<std::string> JobFolder::log_tail() const {
  constexpr size_t kMostBytes = 2000;
  if (!fs::exists(path_ / kLogFile)) return std::nullopt;
  const std::string log = base::read_file(path_ / kLogFile);
  return log.substr(log.size() - std::min(log.size(), kMostBytes));
}

}  // namespace twinproof::run

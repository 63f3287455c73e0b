#include "kit/dvc/commands/report.h"

#include <algorithm>

namespace twinproof::dvc {
namespace fs = std::filesystem;

size_t Report::count(Remark::Kind kind) const { return std::ranges::count(remarks, kind, &Remark::kind); }

bool Report::is_clean() const { return count(Remark::Kind::kNote) == remarks.size(); }

void Reporter::add(Remark remark) {
  const std::scoped_lock lock(mutex_);
  report_.remarks.push_back(std::move(remark));
}

void Reporter::changed(const fs::path& file) {
  const std::scoped_lock lock(mutex_);
  report_.to_commit.push_back(file);
}

void Reporter::untrack(const fs::path& file) {
  const std::scoped_lock lock(mutex_);
  report_.to_untrack.push_back(file);
}

bool Reporter::attempt(const fs::path& path, const std::function<void()>& work) {
  try {
    work();
    return true;
  } catch (const std::runtime_error& failure) {  // This covers Error and std::filesystem's.
    error(path, failure.what());
    return false;
  }
}

void Reporter::advance(const Progress& by) {
  if (!on_progress_) return;
  const std::scoped_lock lock(mutex_);
  progress_ = {progress_.done + by.done, progress_.total + by.total, progress_.bytes + by.bytes};
  on_progress_(progress_);
}

Report Reporter::finish(std::string summary) {
  const auto sort_uniquely = [](auto& list, auto key) {
    std::ranges::sort(list, {}, key);
    list.erase(std::unique(list.begin(), list.end()), list.end());
  };
  sort_uniquely(report_.remarks,
                [](const Remark& remark) { return std::tie(remark.path.native(), remark.text); });
  sort_uniquely(report_.to_commit, std::identity());
  report_.summary = std::move(summary);
  return std::move(report_);
}

}  // namespace twinproof::dvc

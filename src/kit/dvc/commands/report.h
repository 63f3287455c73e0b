// A report says what a command did and found. A Reporter also says how far it has got.
#pragma once

#include <filesystem>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

namespace twinproof::dvc {

struct Remark {
  /// A finding is a fact about the data that needs the user; an error is something that we could not do.
  enum class Kind : uint8_t { kNote, kFinding, kError };

  Kind kind;
  /// The path is empty if `text` names the place.
  std::filesystem::path path;
  std::string text;

  friend auto operator<=>(const Remark&, const Remark&) = default;
};

struct Report {
  /// The remarks are in the order of their paths.
  std::vector<Remark> remarks;
  /// The summary reads like "4 objects pushed".
  std::string summary;
  /// These files were written or deleted, and git should see that.
  std::vector<std::filesystem::path> to_commit;
  /// Git tracks this data, and should leave it to its pointer.
  std::vector<std::filesystem::path> to_untrack;

  size_t count(Remark::Kind kind) const;
  /// Returns whether there is no finding and no error.
  bool is_clean() const;
};

struct Progress {
  size_t done = 0;
  size_t total = 0;
  uint64_t bytes = 0;
};

/// It is called often, by one thread at a time.
using OnProgress = std::function<void(const Progress&)>;

/// Collects a Report from many threads.
class Reporter {
 public:
  explicit Reporter(OnProgress on_progress) : on_progress_(std::move(on_progress)) {}

  void note(const std::filesystem::path& path, std::string text) {
    add({Remark::Kind::kNote, path, std::move(text)});
  }
  void finding(const std::filesystem::path& path, std::string text) {
    add({Remark::Kind::kFinding, path, std::move(text)});
  }
  void error(const std::filesystem::path& path, std::string text) {
    add({Remark::Kind::kError, path, std::move(text)});
  }
  void changed(const std::filesystem::path& file);
  void untrack(const std::filesystem::path& file);

  /// What `work` throws becomes an error about `path`, so that work on other paths goes on. Returns whether
  /// it threw nothing.
  bool attempt(const std::filesystem::path& path, const std::function<void()>& work);

  void advance(const Progress& by);

  Report finish(std::string summary);

 private:
  void add(Remark remark);

  OnProgress on_progress_;
  std::mutex mutex_;
  Report report_;
  Progress progress_;
};

}  // namespace twinproof::dvc

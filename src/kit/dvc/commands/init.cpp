#include <fmt/format.h>

#include "base/ascii.h"
#include "kit/dvc/commands/commands.h"
#include "kit/dvc/commands/git.h"
#include "kit/dvc/commands/project.h"
#include "twinproof/error.h"

namespace twinproof::dvc {
namespace fs = std::filesystem;

Report init(const fs::path& folder, const std::string& name) {
  if (folder.native().find("://") != std::string::npos)
    throw Error(
        "this sets up a folder; a remote with a URL is a few lines in .dvc/config, as docs/store.md shows");
  std::optional<fs::path> root = folder_with(fs::current_path(), ".dvc");
  // A repository that lies inside another's project gets one of its own.
  if (const auto repository = folder_with(fs::current_path(), ".git");
      repository && !(root && base::is_within(*root, *repository)))
    root = repository;
  if (!root) throw Error("this is not inside a git repository; run `git init` first");
  const fs::path place = real_path(folder);
  // A relative path stays one, so that it can hold for a clone beside this one.
  add_remote(*root, base::lower_case(name),
             folder.is_absolute() ? place : place.lexically_relative(*root / ".dvc"));
  base::make_folders(place);  // It comes last, so that a refusal makes no folder.
  return {.summary = fmt::format("the remote '{}' is {}; the default is '{}'", base::lower_case(name),
                                 place.string(), Config(*root).default_remote()),
          .to_commit = {*root / ".dvc/.gitignore", *root / ".dvc/config"}};
}

}  // namespace twinproof::dvc

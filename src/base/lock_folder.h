// These handle the files of a lock folder, which every user of the machine may be able to write to.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/files.h"

namespace twinproof::base {

/// Makes the file and its folder if they are absent, open to all who may write to the folder above, whatever
/// the umask. Throws for a link that another user could have planted.
Descriptor open_lock_file(const std::filesystem::path& file);

/// A holder leaves this note beside a lock file. The lock itself is only ever the flock: the note names the
/// holder, and lets that holder's commands recognise it.
struct HolderNote {
  std::string token;
  int pid = 0;
  std::string purpose;  // Every user can read it.
};

/// Returns the note's path. It does what permissions allow, since the lock works without its note.
std::filesystem::path write_note(const std::filesystem::path& file, const HolderNote& note);

/// The newest note comes first. There may be several, since only its owner can remove a killed holder's.
std::vector<HolderNote> read_notes(const std::filesystem::path& file);

}  // namespace twinproof::base

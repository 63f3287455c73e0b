#include "base/files.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <link.h>
#include <poll.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>

#include "base/staged_file.h"
#include "base/streams.h"
#include "base/text.h"
#include "twinproof/error.h"

namespace twinproof::base {
namespace fs = std::filesystem;
namespace {

constexpr size_t kBlock = 1 << 16;

/// Opening /dev/stdout anew would give a file a position of its own, and fails for a socket. A descriptor
/// that closes on exec is one that this program opened for itself, and no output.
Descriptor share_descriptor(int number, const fs::path& name) {
  if (::fcntl(number, F_GETFD) != 0 || (::fcntl(number, F_GETFL) & O_ACCMODE) == O_RDONLY)
    throw Error("could not open file: " + name.string(), EBADF);
  Descriptor shared(::fcntl(number, F_DUPFD_CLOEXEC, 0));
  if (const int code = errno; !shared) throw Error("could not open file: " + name.string(), code);
  return shared;
}

/// The shared library that this code was linked into; none if it is part of the program itself.
std::optional<fs::path> own_library() {
  Dl_info info{};
  link_map* object = nullptr;
  if (::dladdr1(&kBlock, &info, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP) == 0 ||
      *object->l_name == '\0')
    return std::nullopt;
  // Its name may be relative to a folder that the program has since left; its origin is not.
  std::array<char, PATH_MAX> origin{};
  if (::dlinfo(object, RTLD_DI_ORIGIN, origin.data()) != 0) return std::nullopt;
  return fs::weakly_canonical(origin.data() / fs::path(object->l_name).filename());
}

}  // namespace

Descriptor::~Descriptor() {
  if (fd_ >= 0) ::close(fd_);
}

Descriptor Descriptor::open(const fs::path& path, int flags) {
  const int fd = ::open(path.c_str(), flags | O_CLOEXEC, 0666);
  if (const int code = errno; fd < 0) throw Error("could not open file: " + path.string(), code);
  return Descriptor(fd);
}

void write_all(const Descriptor& file, std::string_view bytes, const fs::path& path) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(file.get(), bytes.data(), bytes.size());
    if (const int code = errno; written < 0 && code == EAGAIN) {
      pollfd room{file.get(), POLLOUT, 0};  // Our caller may have made a stream non-blocking.
      ::poll(&room, 1, -1);
    } else if (written < 0 && code != EINTR) {
      throw Error("could not write " + path.string(), code);
    }
    if (written > 0) bytes.remove_prefix(static_cast<size_t>(written));
  }
}

std::string read_file(const fs::path& path) {
  const Descriptor file = Descriptor::open(path, O_RDONLY);
  std::string text;
  std::array<char, kBlock> block;
  for (;;) {
    const ssize_t got = ::read(file.get(), block.data(), block.size());
    if (got == 0) return text;
    if (const int code = errno; got < 0 && code != EINTR)
      throw Error("could not read " + path.string(), code);
    if (got > 0) text.append(block.data(), static_cast<size_t>(got));
  }
}

AtomicFile::AtomicFile(fs::path path) : path_(std::move(path)) {
  std::error_code ignored;
  const fs::file_status status = fs::status(path_, ignored);
  const std::optional<NamedDescriptor> named = descriptor_named(path_);
  if (named || (fs::exists(status) && !fs::is_regular_file(status))) {
    in_place_ = named && named->is_own ? share_descriptor(named->number, path_)
                                       : Descriptor::open(path_, O_WRONLY | O_APPEND | O_NOCTTY);
    return;
  }
  // The kernel decides whether we may write, and whether we may follow a link (fs.protected_symlinks).
  if (status.type() != fs::file_type::not_found) {
    Descriptor::open(path_, O_WRONLY);
    constexpr auto kWritable = fs::perms::owner_write | fs::perms::group_write | fs::perms::others_write;
    if ((status.permissions() & kWritable) == fs::perms::none)  // It lets root write to anything.
      throw Error("could not open file: " + path_.string(), EACCES);
  }
  path_ = link_target(path_);  // A symbolic link stays one.
  // This only tries it, so that a program that is killed before it has anything to write leaves nothing
  // behind.
  const StagedFile tried(path_);
}

AtomicFile::~AtomicFile() = default;

const Descriptor& AtomicFile::flush() {
  if (in_place_) {
    std::fflush(stdout);  // What was printed earlier comes first.
  } else if (!staged_) {
    staged_ = std::make_unique<StagedFile>(path_);
  }
  const Descriptor& file = staged_ ? staged_->descriptor() : in_place_;
  write_all(file, pending_, path_);
  pending_.clear();
  return file;
}

void AtomicFile::write(std::string_view bytes) {
  if (pending_.size() + bytes.size() < kBlock) {
    pending_ += bytes;
  } else {
    write_all(flush(), bytes, path_);
  }
}

void AtomicFile::commit() {
  flush();
  if (staged_) return std::exchange(staged_, {})->rename_to(path_);
  if (::close(in_place_.release()) == 0) return;
  const int code = errno;
  throw Error("could not write " + path_.string(), code);
}

void write_file(const fs::path& path, std::string_view bytes) {
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

void make_folders(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) throw Error("could not create the folder " + path.string(), error.value());
}

bool is_within(const fs::path& path, const fs::path& folder) {
  const std::string& inner = path.native();
  const std::string& outer = folder.native();
  return inner.starts_with(outer) &&
         (inner.size() == outer.size() || outer.ends_with('/') || inner[outer.size()] == '/');
}

TemporaryFolder::TemporaryFolder(const fs::path& parent) {
  std::string name = (fs::absolute(parent) / "twinproof-XXXXXX").string();
  if (::mkdtemp(name.data()) == nullptr) {
    const int code = errno;
    throw Error("could not create a folder in " + parent.string(), code);
  }
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path program_path() { return fs::read_symlink("/proc/self/exe"); }

fs::path twinproof_path() {
  const auto library = own_library();
  return library ? library->parent_path().parent_path() / "bin/twinproof" : program_path();
}

fs::path module_folder() {
  if (const auto folder = environment("TWINPROOF_MODULE_PATH")) return *folder;
  if (const auto library = own_library()) {
    // libvmaf.so lies in a folder among the modules, and libtwinproof.so beside their folder.
    const fs::path folder = library->parent_path();
    return library->filename().native().starts_with("libvmaf") ? folder.parent_path() : folder / "twinproof";
  }
  return program_path().parent_path().parent_path() / "lib/twinproof";
}

fs::path cache_folder() {
  if (const auto cache = environment("XDG_CACHE_HOME"); cache && !cache->empty()) {
    return fs::path(*cache) / "twinproof";
  }
  std::string home = environment("HOME").value_or("");
  if (home.empty()) {
    std::array<char, 4096> strings;
    passwd entry{};
    passwd* found = nullptr;
    ::getpwuid_r(::getuid(), &entry, strings.data(), strings.size(), &found);
    if (found == nullptr) throw Error("no home folder is known; set HOME or XDG_CACHE_HOME");
    home = entry.pw_dir;
  }
  return fs::path(home) / ".cache" / "twinproof";
}

}  // namespace twinproof::base

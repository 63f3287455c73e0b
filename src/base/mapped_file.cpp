#include "base/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <vector>

#include "base/files.h"
#include "twinproof/error.h"

namespace twinproof::base {

MappedFile::MappedFile(int descriptor, size_t size, const std::filesystem::path& path) : size_(size) {
  if (size == 0) return;
  void* pages = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (pages == MAP_FAILED)
    throw Error("could not map the " + std::to_string(size) + " bytes of " + path.string(), errno);
  pages_.reset(pages, [size](void* start) { munmap(start, size); });
}

MappedFile MappedFile::open(const std::filesystem::path& path) {
  const Descriptor file = Descriptor::open(path, O_RDONLY);
  struct stat status{};
  if (fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode))
    return {file.get(), static_cast<size_t>(status.st_size), path};
  if (!S_ISFIFO(status.st_mode) && !S_ISSOCK(status.st_mode))
    throw Error(path.string() + " is neither a file nor a pipe");
  return spool([&](std::span<char> buffer) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(file.get(), buffer.data(), buffer.size()));
    if (count < 0) throw Error("could not read " + path.string(), errno);
    return static_cast<size_t>(count);
  });
}

MappedFile MappedFile::spool(const std::function<size_t(std::span<char>)>& read) {
  std::string name = std::filesystem::temp_directory_path() / "twinproof-XXXXXX";
  const Descriptor file(mkostemp(name.data(), O_CLOEXEC));
  if (!file) throw Error("could not create a temporary file like " + name, errno);
  unlink(name.c_str());
  std::vector<char> buffer(size_t{1} << 20);
  size_t size = 0;
  for (size_t count = read(buffer); count > 0; count = read(buffer)) {
    write_all(file, {buffer.data(), count}, name);
    size += count;
  }
  return {file.get(), size, name};
}

}  // namespace twinproof::base

// twinproof-fuzz --target=NAME [libFuzzer's flags] CORPUS...
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <map>
#include <span>

#include "base/files.h"
#include "fuzz/targets.h"

namespace twinproof::fuzz {
namespace {

void (*chosen)(std::string_view) = nullptr;

}  // namespace

std::filesystem::path file_of(std::string_view bytes) {
  static const base::Descriptor file(memfd_create("input", 0));
  require(
      ftruncate(file.get(), 0) == 0 && pwrite(file.get(), bytes.data(), bytes.size(), 0) == std::ssize(bytes),
      "the input can be stored");
  return fmt::format("/proc/self/fd/{}", file.get());
}

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names
extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  const std::map<std::string_view, void (*)(std::string_view)> targets = {
      {"--target=y4m", y4m},         {"--target=libsvm", libsvm}, {"--target=tensors", tensors},
      {"--target=command", command}, {"--target=graphs", graphs}, {"--target=dvc", dvc}};
  for (const char* argument : std::span(*arguments, *count)) {
    if (targets.contains(argument)) chosen = targets.at(argument);
  }
  require(chosen != nullptr, "--target names a parser");
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t size) {
  accepts([&] { chosen({bytes, size}); });
  return 0;
}
// NOLINTEND(readability-identifier-naming)

}  // namespace twinproof::fuzz

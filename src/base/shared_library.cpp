#include "base/shared_library.h"

#include <dlfcn.h>

#include "twinproof/error.h"

namespace twinproof::base {

SharedLibrary::SharedLibrary(const std::string& name)
    : name_(name), handle_(::dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (handle_ == nullptr) throw Error(::dlerror());  // NOLINT(concurrency-mt-unsafe): per thread in glibc
}

bool SharedLibrary::is_loaded(const std::string& name) {
  return ::dlopen(name.c_str(), RTLD_NOW | RTLD_NOLOAD) != nullptr;
}

void* SharedLibrary::address_of(const char* name) const {
  void* address = ::dlsym(handle_, name);
  if (address == nullptr) throw Error(name_ + " has no function " + name);
  return address;
}

}  // namespace twinproof::base

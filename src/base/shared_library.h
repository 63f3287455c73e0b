#pragma once

#include <string>

namespace twinproof::base {

/// A library loaded at run time. It stays loaded: GPU runtimes do not survive being unloaded.
class SharedLibrary {
 public:
  /// Throws with the loader's reason.
  explicit SharedLibrary(const std::string& name);

  static bool is_loaded(const std::string& name);

  /// Throws if the library has no such function.
  template <class Function>
  Function* function(const char* name) const {
    return reinterpret_cast<Function*>(address_of(name));
  }

 private:
  void* address_of(const char* name) const;

  std::string name_;
  void* handle_;
};

}  // namespace twinproof::base

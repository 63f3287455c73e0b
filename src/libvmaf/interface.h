// libvmaf's C interface as this library exports it, and the guard that each of its functions has.
#pragma once

#pragma GCC visibility push(default)
#include <libvmaf/libvmaf_cuda.h>
#pragma GCC visibility pop

#include <cerrno>
#include <cstdio>
#include <map>
#include <new>
#include <string>

#include "numeric/ieee_arithmetic.h"
#include "twinproof/error.h"

struct VmafFeatureDictionary {
  std::map<std::string, std::string> options;
};

namespace twinproof::libvmaf {

/// Clients ask too early as a matter of course, so this is not logged.
class NotYet : public std::exception {};

/// Returns what `work` makes of it as libvmaf's return code, and says why it failed on standard error.
template <class Work>
int guarded(bool is_logged, const Work& work) noexcept {
  const auto failure = [&](const char* cause, int code) {
    if (is_logged) std::fprintf(stderr, "libvmaf ERROR %s\n", cause);
    return -code;
  };
  try {
    const numeric::IeeeArithmetic ieee;
    work();
    return 0;
  } catch (const NotYet&) {
    return -EAGAIN;
  } catch (const std::bad_alloc&) {
    return failure("out of memory", ENOMEM);
  } catch (const std::exception& error) {
    return failure(error.what(), EINVAL);
  }
}

template <class T>
T& given(T* pointer) {
  if (pointer == nullptr) throw Error("an argument is a null pointer");
  return *pointer;
}

inline std::string text_of(const char* text) { return &given(text); }

}  // namespace twinproof::libvmaf

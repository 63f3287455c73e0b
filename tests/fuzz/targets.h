// The parsers that we wrote, each behind a function that takes any bytes. An Error is a fine answer. A crash,
// another exception, a hang, a large allocation or a broken `require` is a fault.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <string_view>

#include "twinproof/error.h"

namespace twinproof::fuzz {

void y4m(std::string_view bytes);
void libsvm(std::string_view bytes);
void tensors(std::string_view bytes);
void command(std::string_view bytes);
void graph(std::string_view bytes);
void dvc(std::string_view bytes);

/// A regular file with these bytes, until the next call.
std::filesystem::path file_of(std::string_view bytes);

inline void require(bool holds, const char* claim) {
  if (holds) return;
  std::fprintf(stderr, "It is not so that %s\n", claim);
  std::abort();
}

/// False if `read` refuses its input, which it must do with a reason.
template <class Read>
bool accepts(Read read) {
  try {
    read();
    return true;
  } catch (const Error& error) {
    require(*error.what() != '\0', "an error has a message");
    return false;
  }
}

}  // namespace twinproof::fuzz

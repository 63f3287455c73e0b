#pragma once

#include <string>
#include <string_view>

namespace twinproof::base {

/// Returns the hash in lower-case hexadecimal, as sha256sum prints it.
std::string sha256(std::string_view bytes);

}  // namespace twinproof::base

#pragma once

#include <string>
#include <string_view>

namespace twinproof::base {

/// Decodes `bytes` with decode_text for toml++. Throws, naming the line, for a key of so many parts that the
/// library would overflow the stack.
std::string toml_text(std::string_view bytes);

}  // namespace twinproof::base

#pragma once

#include <string_view>

namespace twinproof::host {

/// `text` as it may be given to toml++: without a byte-order mark. Throws for UTF-16, and, naming the line,
/// for a key of so many parts that the library would overflow the stack.
std::string_view toml_text(std::string_view text);

}  // namespace twinproof::host

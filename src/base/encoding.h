#pragma once

#include <string>
#include <string_view>

namespace twinproof::base {

/// Returns a text file's bytes as UTF-8, without a byte-order mark. Throws for UTF-16 that is damaged.
std::string decode_text(std::string_view bytes);

}  // namespace twinproof::base

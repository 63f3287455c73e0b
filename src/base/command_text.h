// Reading a command that a user wrote as one text. No shell is involved.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace twinproof::base {

/// Splits at white space, with a shell's quotes and backslashes but none of its expansions. Throws for an
/// open quote.
std::vector<std::string> split_words(std::string_view text);
/// Does the same, and throws too for what only a shell could carry out: an unquoted operator or line break.
std::vector<std::string> split_command(std::string_view text);

/// Replaces each {name} by what `value_of` gives for it. Doubled braces are text, and a lone one is an error.
std::string fill_placeholders(std::string_view text,
                              const std::function<std::string(const std::string&)>& value_of);

}  // namespace twinproof::base

#include "fuzz/targets.h"
#include "base/process.h"
#include "base/text.h"
#include "kit/ledger/parse/placeholders.h"

namespace twinproof::fuzz {

/// A command, and after each tab a variable: NAME=TEXT, or NAME:WORDS for a list.
void command(std::string_view bytes) {
  if (bytes.find('\0') != std::string_view::npos)
    return;  // a ledger is refused for it, and argv cannot hold it
  const retest::Words parts = host::split(bytes, '\t');
  const retest::Words words = host::split_command(parts.front());
  require(host::split_command(host::shell_words(words)) == words, "a command as we print it splits the same");

  retest::Variables variables;
  for (size_t i = 1; i < parts.size(); ++i) {
    const size_t sign = parts[i].find_first_of("=:");
    if (sign == std::string::npos) continue;
    const std::string value = parts[i].substr(sign + 1);
    const bool is_list = parts[i][sign] == ':';
    variables[parts[i].substr(0, sign)] = {is_list ? host::split_command(value) : retest::Words{value},
                                           is_list};
  }
  const std::string any(bytes);
  variables["output"] = retest::Variable::literal(mark(retest::Late::kOutput));  // a ledger may not set it
  variables["given"] = retest::Variable::literal(any);
  const retest::Scope scope = retest::Scope().with(variables);
  require(retest::bind(scope.words({"{given}", "-{given}{output}"}), {{retest::Late::kOutput, any}}) ==
              retest::Words{any, "-" + any + any},
          "a given value stays text");
  for (const std::string& word : retest::bind(scope.words(words), {}))
    require(word.find('\0') == std::string::npos, "no mark is left in a word");
}

}  // namespace twinproof::fuzz

#include "base/process.h"
#include "base/text.h"
#include "fuzz/targets.h"
#include "kit/ledger/parse/placeholders.h"

namespace twinproof::fuzz {

/// A command, and after each tab a variable: NAME=TEXT, or NAME:WORDS for a list.
void command(std::string_view bytes) {
  if (bytes.find('\0') != std::string_view::npos)
    return;  // a ledger is refused for it, and argv cannot hold it
  const ledger::Words parts = base::split(bytes, '\t');
  const ledger::Words words = base::split_command(parts.front());
  require(base::split_command(base::shell_words(words)) == words, "a command as we print it splits the same");

  ledger::Variables variables;
  for (size_t i = 1; i < parts.size(); ++i) {
    const size_t sign = parts[i].find_first_of("=:");
    if (sign == std::string::npos) continue;
    const std::string value = parts[i].substr(sign + 1);
    const bool is_list = parts[i][sign] == ':';
    variables[parts[i].substr(0, sign)] = {is_list ? base::split_command(value) : ledger::Words{value},
                                           is_list};
  }
  const std::string any(bytes);
  variables["output"] = ledger::Variable::literal(mark(ledger::Late::kOutput));  // a ledger may not set it
  variables["given"] = ledger::Variable::literal(any);
  const ledger::Scope scope = ledger::Scope().with(variables);
  require(ledger::bind(scope.words({"{given}", "-{given}{output}"}), {{ledger::Late::kOutput, any}}) ==
              ledger::Words{any, "-" + any + any},
          "a given value stays text");
  for (const std::string& word : ledger::bind(scope.words(words), {}))
    require(word.find('\0') == std::string::npos, "no mark is left in a word");
}

}  // namespace twinproof::fuzz

#include "base/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <array>

#include "twinproof/error.h"

namespace twinproof::base {

Pattern::Pattern(std::string_view text) {
  constexpr uint32_t kAsJavaScript =
      PCRE2_ALLOW_EMPTY_CLASS | PCRE2_ALT_BSUX | PCRE2_DOLLAR_ENDONLY | PCRE2_MATCH_UNSET_BACKREF;
  const std::unique_ptr<pcre2_compile_context, void (*)(pcre2_compile_context*)> context(
      pcre2_compile_context_create(nullptr), pcre2_compile_context_free);
  pcre2_set_compile_extra_options(context.get(), PCRE2_EXTRA_BAD_ESCAPE_IS_LITERAL);
  const std::string limited = "(*LIMIT_MATCH=1000000)" + std::string(text);
  int fault = 0;
  PCRE2_SIZE place = 0;
  pcre2_code* code = pcre2_compile(reinterpret_cast<PCRE2_SPTR>(limited.data()), limited.size(),
                                   kAsJavaScript, &fault, &place, context.get());
  if (code == nullptr) {
    std::array<char, 256> reason{};
    pcre2_get_error_message(fault, reinterpret_cast<PCRE2_UCHAR*>(reason.data()), reason.size());
    throw Error(std::string("this is no regular expression: ") + reason.data());
  }
  code_.reset(code, pcre2_code_free);
}

std::optional<std::vector<std::string>> Pattern::search(std::string_view text) const {
  const auto* code = static_cast<const pcre2_code*>(code_.get());
  const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> match(
      pcre2_match_data_create_from_pattern(code, nullptr), pcre2_match_data_free);
  const int set =
      pcre2_match(code, reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), 0, 0, match.get(), nullptr);
  if (set < 0) return std::nullopt;
  const PCRE2_SIZE* ends = pcre2_get_ovector_pointer(match.get());
  std::vector<std::string> groups(pcre2_get_ovector_count(match.get()));
  for (int i = 0; i < set; ++i, ends += 2) {
    if (ends[0] < ends[1]) groups[i] = text.substr(ends[0], ends[1] - ends[0]);
  }
  return groups;
}

}  // namespace twinproof::base

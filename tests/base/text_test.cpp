#include "base/text.h"

#include <fmt/format.h>

#include <clocale>
#include <regex>

#include "base/json.h"
#include "base/toml_text.h"
#include "support/properties.h"
#include "support/sandbox.h"

namespace twinproof::base {
namespace {

TEST(Text, OnlyStarAndQuestionMarkAreSpecialInGlobs) {
  test::check_property(2000, [] {
    const auto letters = rc::gen::resize(
        4, rc::gen::container<std::string>(rc::gen::elementOf(std::string("a*?[]\\/.\0", 9))));
    const std::string pattern = *letters;
    const std::string text = *letters;
    std::string expression;
    for (const char letter : pattern)
      expression += letter == '*' ? ".*" : letter == '?' ? "." : fmt::format("\\x{:02x}", int{letter});
    RC_ASSERT(matches_glob(pattern, text) == std::regex_match(text, std::regex(expression)));
    RC_ASSERT(matches_glob(pattern, pattern));
  });
}

TEST(Text, AQuestionMarkMatchesOneByteInAnyLocale) {
  auto* const unicode = ::newlocale(LC_ALL_MASK, "C.UTF-8", nullptr);
  ASSERT_NE(unicode, nullptr);
  auto* const before = ::uselocale(unicode);
  EXPECT_FALSE(matches_glob("?", "é"));
  EXPECT_TRUE(matches_glob("??", "é"));
  EXPECT_EQ(::uselocale(before), unicode);
  ::freelocale(unicode);
}

TEST(Text, JsonAndTomlMayBeUtf16) {
  EXPECT_EQ(parse_json({"\xFF\xFE[\0]\0", 6}), Json::array());
  EXPECT_EQ(toml_text({"\xFE\xFF\0[\0t\0]", 8}), "[t]");
}

TEST(Text, OneLineIsAlwaysValidUtf8WithNoControlCharacter) {
  test::check_property(1000, [](const std::string& bytes) {
    const std::string line = one_line(bytes);
    RC_ASSERT(Json::parse(Json(line).dump()) == line);  // dump throws on anything but UTF-8.
    RC_ASSERT(std::ranges::none_of(line, [](unsigned char c) { return c < ' '; }));
  });
  EXPECT_EQ(one_line("naïve ±\t😀"), "naïve ± 😀");
  EXPECT_EQ(one_line("\uFFFF \xE2\x82"), "\uFFFD \uFFFD\uFFFD");
}

}  // namespace
}  // namespace twinproof::base

#include "host/text.h"

#include <fnmatch.h>

#include "host/json.h"
#include "support/properties.h"
#include "support/sandbox.h"

namespace twinproof::host {
namespace {

TEST(Text, GlobsAgreeWithFnmatch) {
  test::check_property(2000, [] {
    const auto pattern =
        *rc::gen::resize(6, rc::gen::container<std::string>(rc::gen::element('a', 'b', '*', '?')));
    const auto text = *rc::gen::resize(6, rc::gen::container<std::string>(rc::gen::element('a', 'b')));
    RC_ASSERT(matches_glob(pattern, text) == (::fnmatch(pattern.c_str(), text.c_str(), 0) == 0));
  });
}

TEST(Text, OneLineIsAlwaysValidUtf8WithNoControlCharacter) {
  test::check_property(1000, [](const std::string& bytes) {
    const std::string line = one_line(bytes);
    RC_ASSERT(Json::parse(Json(line).dump()) == line);  // dump throws on anything but UTF-8
    RC_ASSERT(std::ranges::none_of(line, [](unsigned char c) { return c < ' '; }));
  });
  EXPECT_EQ(one_line("naïve ±\t😀"), "naïve ± 😀");
}

}  // namespace
}  // namespace twinproof::host

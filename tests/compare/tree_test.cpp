#include <fmt/format.h>

#include "kit/compare/files.h"
#include "support/sandbox.h"
#include "twinproof/error.h"

namespace twinproof::compare {
namespace {

using testing::HasSubstr;

class Compare : public test::Sandbox {
 protected:
  Comparison of(const std::string& expected, const std::string& actual, const Rules& rules = {},
                Format format = Format::kJson) const {
    write("e", expected);
    write("a", actual);
    return compare_files({path("e"), {format}}, {path("a"), {format}}, rules);
  }

  static std::string log(const test::Words& metrics, const std::string& rest = R"("pooled_metrics": {})") {
    test::Words frames;
    for (const std::string& frame : metrics)
      frames.push_back(fmt::format(R"({{"frameNum": {}, "metrics": {{{}}}}})", frames.size(), frame));
    return fmt::format(R"({{"frames": [{}], {}}})", fmt::join(frames, ","), rest);
  }
};

TEST_F(Compare, ExactMeansToTheBit) {
  EXPECT_TRUE(of("[1, 0.1, 60]", "[1.0, 1e-1, 6e1]").identical());
  EXPECT_FALSE(of("0.1", "0.10000000000000002").passed());
  EXPECT_FALSE(of("[0]", "[-0]").passed());
  EXPECT_FALSE(of("[0.0]", "[-0.0]").passed());
  EXPECT_FALSE(of("18446744073709551614", "18446744073709551615").passed());
  EXPECT_FALSE(of("9007199254740993", "9007199254740992.0").passed());
  EXPECT_FALSE(of("100000000000000000000001", "100000000000000000000002").passed());
  EXPECT_FALSE(of(R"([1, "1"])", "[1, 1]").passed());
  EXPECT_FALSE(of("[1, true]", "[1, 1]").passed());
}

TEST_F(Compare, NanNeverEqualsANumber) {
  const test::Words values = {"NaN", "Infinity", "-Infinity", "null", "1", R"("nan")"};
  for (const std::string& e : values) {
    for (const std::string& a : values) {
      EXPECT_EQ(of("[2, " + e + "]", "[2, " + a + "]", {{.absolute = 1e300, .relative = 1e300}}).passed(),
                e == a)
          << e << " " << a;
    }
  }
  const Comparison spelled = of("[2, NaN, -Infinity]", "[2, -nan, -inf]");
  EXPECT_TRUE(spelled.passed());
  EXPECT_EQ(spelled.special, 2U);
}

TEST_F(Compare, ComparingNothingFails) {
  for (const std::string& empty : test::Words{"{}", "[]", "[null, NaN]", R"({"name": "x", "value": null})",
                                              log({}), log({""}), log({R"("a": null)"})}) {
    EXPECT_FALSE(of(empty, empty).passed()) << empty;
  }
  EXPECT_FALSE(of("", "", {}, Format::kBytes).passed());
  EXPECT_FALSE(
      of(R"({"a": null, "b": 1})", R"({"a": null, "b": 1})", {.keys = {{"a", {}}, {"b", {}}}}).passed());
}

TEST_F(Compare, AKeyWithoutANumberIsNotSavedByAnother) {
  for (const char* y : {"[NaN, NaN]", "NaN", "[null, null]", "Infinity", "[[-Infinity], [NaN]]"}) {
    const std::string result = fmt::format(R"({{"x": 4.5, "y": {}}})", y);
    EXPECT_THAT(of(result, result).summary(), HasSubstr("has nothing but null, NaN or infinity")) << y;
    EXPECT_TRUE(of(result, result, {.keys = {{"x", {}}}}).passed());
  }
  for (const std::string& fair :
       test::Words{R"({"x": 4.5, "comment": null})", R"({"x": 4.5, "psnr": [Infinity, Infinity]})",
                   R"({"x": [NaN, 18446744073709551615]})", log({R"("a": 1, "psnr_hvs": null)"})})
    EXPECT_TRUE(of(fair, fair).passed()) << fair;
  for (const std::string& broken :
       test::Words{R"({"x": 4.5, "psnr": [NaN]})",
                   log({R"("a": 1, "vmaf": null)"}, R"("pooled_metrics": {"vmaf": {"min": 0}})")})
    EXPECT_FALSE(of(broken, broken).passed()) << broken;
}

TEST_F(Compare, BookkeepingIsNoResult) {
  for (const std::string& result :
       test::Words{R"({"fps": 1, "frames": []})", R"({"fps": 29.5, "version": "3"})", R"({"n": 4, "y": []})",
                   R"({"frames": [{"frameNum": 0}]})", R"({"status": "ok", "scores": {}})",
                   log({}, R"("pooled_metrics": {"a": {"mean": 0.0}})")})
    EXPECT_THAT(of(result, result).summary(), HasSubstr("nothing to compare")) << result;
  for (const char* table : {"Frame,\n0,\n1,\n", "Frame,vmaf,\n"})
    EXPECT_THAT(of(table, table, {}, Format::kCsv).summary(), HasSubstr("nothing to compare")) << table;
  for (const char* result : {R"({"count": 42})", R"({"sum": 7, "errors": []})", R"({"y": [3], "z": []})"})
    EXPECT_TRUE(of(result, result).passed()) << result;
  EXPECT_TRUE(of(R"({"fps": 30})", R"({"fps": 30})", {.keys = {{"fps", {}}}}).passed());
}

TEST_F(Compare, IntegersBesideFloatsAreExactUnlessTheirKeySaysOtherwise) {
  const Tolerance loose{.relative = 0.1};
  for (const char* name : {"a", "z"}) {  // The floats come before the integers, or after.
    const std::string e = fmt::format(R"({{"ids": [100, 200], "{}": 0.5}})", name);
    const std::string a = fmt::format(R"({{"ids": [101, 200], "{}": 0.5}})", name);
    EXPECT_THAT(of(e, a, {loose}).summary(), HasSubstr("1 of 2 differ"));
    EXPECT_FALSE(of(e, a, {.keys = {{"*", loose}}}).passed());
    EXPECT_TRUE(of(e, a, {.keys = {{"*", {}}, {"ids", {.absolute = 1}}}}).passed());
    const Comparison exact = of(e, a);
    EXPECT_EQ(exact.differences.at(0).remedy(), "") << "no general bound would pass";
    EXPECT_THAT(exact.warnings, testing::ElementsAre(HasSubstr("as this key's own, abs 1 would pass")));
  }
  EXPECT_TRUE(of(R"({"ids": [100, 200], "n": 2})", R"({"ids": [101, 200], "n": 2})", {loose}).passed());
  EXPECT_TRUE(of(R"({"y": [100, 200], "z": 0.5})", R"({"y": [101, 200.5], "z": 0.5})", {loose}).passed());
}

TEST_F(Compare, AnotherShapeFails) {
  EXPECT_THAT(of("[1, 2]", "[1]").summary(), HasSubstr("has 1 element, not 2"));
  EXPECT_THAT(of(R"({"a": 1, "b": 2})", R"({"a": 1})").summary(), HasSubstr("/b is missing"));
  EXPECT_THAT(of(R"({"a": 1})", R"({"a": 1, "b": {}})").summary(), HasSubstr("/b is not in the expected"));
  EXPECT_THAT(of(R"({"a": [1]})", R"({"a": 1})").summary(), HasSubstr("/a is 1, not [1]"));
  EXPECT_THAT(of(log({R"("a": 1)", R"("a": 1)"}), log({R"("a": 1)"}), {.keys = {{"a", {}}}}).summary(),
              HasSubstr("1 frame, not 2"));
  EXPECT_THAT(
      of(log({R"("a": 1)"}), R"({"frames": [{"frameNum": 3, "metrics": {"a": 1}}], "pooled_metrics": {}})")
          .summary(),
      HasSubstr("frame numbers differ"));
}

TEST_F(Compare, EqualPooledMeansNeverMakeAPass) {
  const std::string pooled = R"("pooled_metrics": {"a": {"mean": 2}})";
  const Comparison comparison = of(log({R"("a": 2)", R"("a": 1)", R"("a": 3)"}, pooled),
                                   log({R"("a": 2)", R"("a": 3)", R"("a": 1)"}, pooled));
  EXPECT_EQ(comparison.summary(),
            "a: 2 of 3 differ, first at frame 1: 3 instead of 1; largest error 2 at frame 1");
  EXPECT_THAT(comparison.differences.at(0).errors, testing::ElementsAre(0, 2, 2));
}

TEST_F(Compare, AVmafLogsSpeedVersionAndBackendsAreNoResults) {
  EXPECT_TRUE(of(log({R"("a": 1)"}, R"("fps": 1, "version": "x", "backend_used": "cpu")"),
                 log({R"("a": 1)"}, R"("fps": 9, "feature_backends": [1])"))
                  .identical());
  EXPECT_FALSE(of(R"({"a": 1, "fps": 1})", R"({"a": 1, "fps": 9})").passed());
}

TEST_F(Compare, AnXmlLogsPictureSizeMustAgreeButProvesNothing) {
  const auto xml = [](int width, const std::string& frames) {
    return fmt::format(R"(<VMAF><params qualityWidth="{}"/><frames>{}</frames></VMAF>)", width, frames);
  };
  for (const char* frames : {"", R"(<frame frameNum="0" a="inf"/>)"})
    EXPECT_FALSE(of(xml(64, frames), xml(64, frames), {}, Format::kXml).passed()) << frames;
  const std::string scored = R"(<frame frameNum="0" a="1"/>)";
  EXPECT_EQ(of(xml(64, scored), xml(64, scored), {}, Format::kXml).summary(), "1 value identical");
  EXPECT_FALSE(of(xml(64, scored), xml(32, scored), {}, Format::kXml).passed());
}

TEST_F(Compare, KeysJudgeOnlyWhatTheyMatchAndMustMatch) {
  const std::string e = log({R"("adm2": 1, "adm3": 1, "vif": 1)"});
  const std::string a = log({R"("adm2": 1.25, "adm3": 1, "other": 7)"});
  EXPECT_TRUE(of(e, a, {.keys = {{"adm3", {}}}}).passed());
  EXPECT_TRUE(of(e, a, {.keys = {{"/frames/*/metrics/adm3", {}}}}).passed());
  EXPECT_TRUE(of(e, a, {.keys = {{"adm*", {}}, {"adm2", {.absolute = 0.25}}}}).passed());
  EXPECT_FALSE(of(e, a, {.keys = {{"adm*", {.absolute = 1}}, {"adm2", {}}}}).passed());
  EXPECT_FALSE(of(e, a, {.keys = {{"adm*", {.absolute = 1}}, {"*dm2", {}}}}).passed())
      << "a tie must meet both";
  EXPECT_THAT(of(e, a, {.keys = {{"vif", {}}}}).summary(), HasSubstr("vif of frame 0 is missing"));
  EXPECT_THAT(of(e, a, {.keys = {{"adm3", {}}, {"aim", {}}}}).summary(), HasSubstr("'aim' matches no value"));
  EXPECT_FALSE(of(R"({"a": {"b": [1, 2]}})", R"({"a": {"b": [1, 3]}})", {.keys = {{"/a", {}}}}).passed());
}

TEST_F(Compare, SixDecimalLogsDrawAWarning) {
  EXPECT_THAT(of(log({R"("a": 0.123456)"}), log({R"("a": 0.123456)"})).warnings,
              testing::ElementsAre(HasSubstr("under 1e-6")));
  EXPECT_THAT(of(log({R"("a": 0.1234567891)"}), log({R"("a": 0.1234567891)"})).warnings, testing::IsEmpty());
}

TEST_F(Compare, UnreadableFilesAreErrorsThatNameTheCause) {
  const std::vector<std::pair<std::string, const char*>> files = {{"", "empty"},
                                                                  {"{\"a\":\n[1,", "line 2"},
                                                                  {R"({"a": 1, "a": 2})", "twice"},
                                                                  {std::string(1000, '['), "deeper than 100"},
                                                                  {std::string("[1]\0junk", 8), "NUL"},
                                                                  {"\xFF\xFE[", "UTF-16"}};
  for (const auto& file : files)
    EXPECT_THAT([&] { of("[1]", file.first); }, testing::ThrowsMessage<Error>(HasSubstr(file.second)));
  EXPECT_TRUE(of("[1]", "\xEF\xBB\xBF[\r\n1\r\n]\r\n").identical());
}

TEST_F(Compare, BytesNameTheFirstThatDiffers) {
  const std::string bytes(3 << 20, 'a');
  EXPECT_TRUE(of(bytes, bytes, {}, Format::kBytes).identical());
  EXPECT_THAT(of(bytes + "a", bytes + "b", {}, Format::kBytes).summary(),
              HasSubstr("first at byte 3145728: 0x62 instead of 0x61"));
  EXPECT_FALSE(of(bytes, bytes + "a", {}, Format::kBytes).passed());
}

TEST_F(Compare, UlpsAreDoublesOrBetweenIntegersOnes) {
  EXPECT_TRUE(of("[1, 7]", "[2, 6]", {{.ulps = 1}}).passed());
  EXPECT_FALSE(of("[1, 7]", "[3, 6]", {{.ulps = 1}}).passed());
  EXPECT_TRUE(of("0.1", "0.10000000000000002", {{.ulps = 1}}).passed());
  EXPECT_FALSE(of("[1, 1.5]", "[2, 1.5]", {{.ulps = 1}}).passed()) << "printf's %g wrote these floats";
  EXPECT_TRUE(of("[18446744073709551614, 3]", "[18446744073709551615, 3]", {{.ulps = 1}}).passed());
  EXPECT_FALSE(of("[18446744073709551613, 3]", "[18446744073709551615, 3]", {{.ulps = 1}}).passed());
}

TEST_F(Compare, ALogThatIsOneFrameLateSaysSo) {
  const auto frames = [](std::initializer_list<double> values) {
    test::Words metrics;
    for (const double value : values) metrics.push_back(fmt::format(R"("motion": {})", value));
    return log(metrics);
  };
  EXPECT_THAT(of(frames({0.5, 3.25, 1.5, 7.75, 2.5}), frames({0.5, 0.5, 3.25, 1.5, 7.75})).summary(),
              HasSubstr("shifted by one frame: each holds the value expected of the one before"));
}

TEST_F(Compare, NestedListsKeepTheirShape) {
  const Comparison comparison =
      of("[[1.5, 2.5, 3.5], [4.5, 5.5, 6.5]]", "[[1.5, 4.5, 2.5], [5.5, 3.5, 6.5]]");
  EXPECT_THAT(comparison.differences.at(0).shape, testing::ElementsAre(2, 3));
  EXPECT_THAT(comparison.summary(),
              HasSubstr("first at /0/1: 4.5 instead of 2.5; largest error 2 at /0/1; transposed"));
}

TEST_F(Compare, TheListOfKeysIsCutButTheVerdictIsNot) {
  test::Words expected;
  test::Words actual;
  for (int i = 0; i < 300; ++i) {
    expected.push_back(fmt::format(R"("k{:03}": 1.0)", i));
    actual.push_back(fmt::format(R"("k{:03}": {})", i, i == 299 ? 9 : i == 298 ? 1.5 : 1.25));
  }
  const auto object = [](const test::Words& members) {
    return fmt::format("{{{}}}", fmt::join(members, ","));
  };
  const Comparison failed = of(object(expected), object(actual), {{.absolute = 1}});
  EXPECT_THAT(failed.summary(), HasSubstr("/k299: 1 of 1 beyond abs 1"));
  EXPECT_EQ(failed.differences.size() + failed.unlisted_differences, 300U);
  EXPECT_THAT(of(object(expected), object(actual), {{.absolute = 9}}).summary(),
              HasSubstr("largest error 8 in /k299"));
}

}  // namespace
}  // namespace twinproof::compare

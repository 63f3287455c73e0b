// The reports of one real run whose names and notes are hostile, read by real parsers and a browser.
#include "kit/report/formats.h"
#include "support/sandbox.h"

namespace twinproof::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Reports : public Sandbox {
 protected:
  void SetUp() override {
    script("noisy", R"(printf '</pre><script>document.title="hit"</script>\t|]]>\001\377\n' >&2; exit 1)");
    ledger(R"toml(
      [[row]]
      id = "<script>document.title='hit'</script>\t| `x` [a](b) @all"
      what = "<img src=x onerror=alert(1)>"
      step = [{ name = "../../up", reference = ['echo', '{{"<b>":[1,2,3]}}'], twin = ['echo', '{{"<b>":[1,2.5,4]}}'] }, { run = "./noisy" }, { time = "true", against = "true" }]
      [[row]]
      id = "../../escape"
      step = [{ run = "true" }]
      [[row]]
      id = "=1+1"
      step = [{ run = "true" }]
      [[row]]
      id = "summary.md"
      step = [{ run = "true" }])toml");
    ran = twinproof("run --out a/b/out");
    ASSERT_THAT(ran, exits(1, {"3 passed, 1 failed"}));
  }

  std::string report(const std::string& name) const { return read("a/b/out/" + name); }

  Ran ran;
};

TEST_F(Reports, EverythingStaysInsideTheResultFolder) {
  EXPECT_EQ(shell("find . -path ./a/b/out -prune -o -path ./locks -prune -o -print | LC_ALL=C sort").out,
            ".\n./a\n./a/b\n./noisy\n./twinproof.toml\n");
  EXPECT_THAT(ran.out, Not(HasSubstr("\001")));
}

TEST_F(Reports, TsvHasFourFieldsALineAndNoFormula) {
  EXPECT_EQ(shell("awk -F'\\t' '{ print NF, $3 }' a/b/out/summary.tsv").out,
            "4 FAIL\n4 PASS\n4 PASS\n4 PASS\n");
  EXPECT_THAT(report("summary.tsv"), HasSubstr("\n'=1+1\tcpu\tPASS\t\n"));
}

TEST_F(Reports, MarkdownKeepsItsCellsAndHasNoMarkupOfOurs) {
  const std::string table = report("summary.md").substr(0, report("summary.md").find("\nTo replay"));
  EXPECT_THAT(
      table,
      HasSubstr(
          R"(| &lt;script&gt;document.title='hit'&lt;/script&gt; \| \`x\` \[a\](b) @&#8203;all | cpu | **FAIL** |)"));
  EXPECT_THAT(table, Not(HasSubstr("<script")));
}

TEST_F(Reports, JunitParsesAndHoldsTheNames) {
  EXPECT_THAT(execute({"python3", "-c",
                       "import xml.etree.ElementTree as E; r = E.parse('a/b/out/junit.xml');"
                       "print([(c.get('name')[:8], c[0].tag) for c in r.iter('testcase')][:2], "
                       "r.getroot().get('failures'))"}),
              exits(0, {"[('<script>', 'failure'), ('../../es', 'system-out')] 1"}));
}

TEST_F(Reports, ResultsJsonHoldsAllThatTheOtherReportsShow) {
  const report::RunResult stored = results("a/b/out");
  for (const report::ReportFile& file : report::kReportFiles)
    EXPECT_EQ(file.write(stored), report(file.name)) << file.name;
}

TEST_F(Reports, TheReplayCommandReplays) {
  const Ran replayed = shell(results("a/b/out").entries[0].replay);
  EXPECT_THAT(replayed, exits(1, {"0 passed, 1 failed"}));
}

TEST_F(Reports, HtmlLoadsInABrowserWithItsChartsAndNoForeignElement) {
  NEEDS(is_installed("chromium"), "install chromium");
  const Ran page = browse(path("a/b/out/report.html"));
  ASSERT_THAT(page, exits(0));
  for (const char* wanted : {"<title>twinproof: 3 passed, 1 failed", "<td>&lt;script&gt;",
                             "<rect class=\"error\"", "<circle class=\"ours\"", "href=\"#entry-0\""}) {
    EXPECT_THAT(page.out, HasSubstr(wanted));
  }
  for (const char* element : {"<script", "<img"}) EXPECT_THAT(page.out, Not(HasSubstr(element)));
}

}  // namespace
}  // namespace twinproof::test

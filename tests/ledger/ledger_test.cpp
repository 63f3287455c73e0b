// From text to plan.
#include <gmock/gmock.h>

#include "kit/ledger/plan/plan.h"
#include "kit/report/entry_folder.h"
#include "support/properties.h"
#include "twinproof/error.h"

namespace twinproof::ledger {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Plan plan_of(const std::string& text, const PlanSettings& settings = {}) {
  return make_plan(Ledger::parse("version = 1\n" + text, "l.toml", "/ledger"), settings);
}

Words names_of_steps(const Entry& entry) {
  Words names;
  for (const Step& step : entry.steps) names.push_back(step.name);
  return names;
}

TEST(SplitCommand, QuotesAsAShellDoesAndExpandsNothing) {
  EXPECT_THAT(base::split_command(R"( a  'b c' "d \"e\" \f" g\ h '' $HOME\;* )"),
              ElementsAre("a", "b c", R"(d "e" \f)", "g h", "", "$HOME;*"));
  EXPECT_THAT(base::split_command("\n a \\\n b \\\r\n\tc\n"), ElementsAre("a", "b", "c"));
  EXPECT_THROW(base::split_command("a 'b"), Error);
}

TEST(SplitCommand, RefusesWhatOnlyAShellCouldCarryOut) {
  for (const std::string syntax : {"&&", "||", "|", ";", "&", ">", ">>", "<", "2>&1", "`", "$(", "\n"}) {
    for (const std::string& text : {"./a " + syntax + " ./b", "./a" + syntax + "./b"})
      EXPECT_THAT([&] { base::split_command(text); }, testing::ThrowsMessage<Error>(HasSubstr("sh -c")))
          << text;
    EXPECT_THAT(base::split_command("./a '" + syntax + "'"), ElementsAre("./a", syntax));
  }
}

TEST(Plan, NestedMatricesHaveOneLimit) {
  std::string values = "[0";
  for (int i = 1; i < 400; ++i) values += "," + std::to_string(i);
  const std::string text = "[[row]]\nid = 'R{a}'\nmatrix.a = " + values +
                           "]\nstep = [{ run = 't {b}', matrix.b = " + values + "] }]";
  EXPECT_THAT([&] { plan_of(text); },
              testing::ThrowsMessage<Error>(HasSubstr("at most 100000 combinations")));
}

TEST(SplitCommand, UndoesShellWords) {
  test::check_property(300, [](Words words) {
    for (std::string& word : words) std::erase(word, '\0');
    RC_ASSERT(base::split_command(base::shell_words(words)) == words);
  });
}

TEST(Placeholders, AValueIsAlwaysOneWordOfText) {
  test::check_property(300, [](std::string value) {
    std::erase(value, '\0');
    const Variables variables = {{"v", Variable::literal(value)}};
    RC_ASSERT(Scope().with(variables).words(base::split_command("a {v} {{{v}}}")) ==
              (Words{"a", value, "{" + value + "}"}));
  });
}

TEST(FileName, IsOneHarmlessComponentAndKeepsNamesApart) {
  test::check_property(300, [](const std::string& a, const std::string& b) {
    const std::string name = report::file_name(a + "." + a + a);
    RC_ASSERT(name.find('/') == std::string::npos && name[0] != '.' && name[0] != '-' && name.size() <= 120U);
    RC_ASSERT((report::file_name(a) == report::file_name(b)) == (a == b));
  });
  EXPECT_EQ(report::file_name("T-1.5_a"), "T-1.5_a");
  EXPECT_NE(report::file_name("summary.md"), "summary.md");
}

TEST(Plan, ListsSpliceAndFlagsWin) {
  const char* text = R"(
    vars = { dir = "x", pair = ["-r", "{dir}/r", "{none}"], none = [] }
    [[row]]
    id = "R"
    step = [{ run = "t {pair} {backend} {threads}" }])";
  EXPECT_THAT(plan_of(text, {.threads = "4"}).entries[0].steps[0].command(),
              ElementsAre("t", "-r", "x/r", "cpu", "4"));
  EXPECT_EQ(
      plan_of(text, {.variables = {{"dir", Variable::literal("a b{n}")}}}).entries[0].steps[0].command()[2],
      "a b{n}/r");
}

TEST(Plan, TheMoreParticularLayerWins) {
  const Plan plan = plan_of(R"(
    template.base = { twin = "t {size} {fixture}", tolerance.abs = 1, env = { A = "template", B = "template" }, vars.size = 0 }
    template.more = { use = "base", reference = "r" }
    fixture.a = { vars.size = 1, tolerance.abs = 2, counts = [1, 2] }
    fixture.b = { vars.size = 2 }
    [[row]]
    id = "R"
    step = [{ use = "more", env.B = "step", fixtures = { b = { vars.size = 3 }, a = {} } },
            { use = "more", name = "own", fixtures = ["a"], tolerance = "exact" }])");
  const std::vector<Step>& steps = plan.entries[0].steps;
  const auto tolerance = [&](size_t i) {
    return compare::describe(std::get<ParityStep>(steps[i].work).rules.tolerance);
  };
  ASSERT_THAT(names_of_steps(plan.entries[0]), ElementsAre("b", "a", "own-a"));
  EXPECT_THAT(steps[0].command(), ElementsAre("t", "3", "b"));
  EXPECT_THAT(steps[1].command(), ElementsAre("t", "1", "a"));
  EXPECT_THAT((Words{tolerance(0), tolerance(1), tolerance(2)}), ElementsAre("abs 1", "abs 2", "exact"));
  EXPECT_EQ(steps[0].environment, (base::Environment{{"A", "template"}, {"B", "step"}}));
}

TEST(Plan, MatricesMultiplyAndConditionsLeaveOut) {
  const char* text = R"(
    vars.image = ""
    [[row]]
    id = "R-{k}"
    matrix.k = [1, 2]
    backends = ["cpu", "cuda"]
    step = [{ run = "t {a} {b}", matrix = { b = ["x", "y"], a = [true] } }, { name = "build", run = "t", unless = "image" },
            { name = "given", run = "t", when = "image" }, { time = "t", backends = ["cuda"] }])";
  const Plan plan = plan_of(text);
  ASSERT_EQ(plan.entries.size(), 4U);
  EXPECT_EQ(plan.entries[3].folder, "R-2/cuda");
  EXPECT_THAT(names_of_steps(plan.entries[0]), ElementsAre("x-true", "y-true", "build"));
  EXPECT_THAT(names_of_steps(plan.entries[1]), ElementsAre("x-true", "y-true", "build", "step4"));
  const Plan chosen = plan_of(text, {.variables = {{"image", Variable::literal("i")}},
                                     .only_rows = {"*-2"},
                                     .only_backends = {"cuda"},
                                     .timing = false});
  ASSERT_EQ(chosen.entries.size(), 1U);
  EXPECT_THAT(names_of_steps(chosen.entries[0]), ElementsAre("x-true", "y-true", "given"));
}

TEST(Plan, AFaultNamesItsLineAndTheWayOut) {
  const std::vector<std::pair<std::string, std::string>> faults = {
      {"twin = 't'\ntolerence = 'exact'",
       "l.toml:6: a step has no key 'tolerence'; did you mean 'tolerance'?"},
      {"run = '{bulid}/t'", "l.toml:5: unknown placeholder {bulid}; did you mean 'build'?"},
      {"run = 't {'", "l.toml:5: a lone '{'"},
      {"run = \"t 'a\"", "l.toml:5: a ' quote is not closed"},
      {"run = ''", "l.toml:5: the command is empty"},
      {"run = 't'\ntwin = 't'", "exactly one of twin, run and time"},
      {"run = 't'\ntolerance = 'exact'", "l.toml:6: tolerance means nothing in a run step"},
      {"twin = 't'\ntolerance = 1e-3", "l.toml:6: tolerance must be"},
      {"twin = 't'\ntolerance = { abs = inf }", "abs must be a finite number"},
      {"twin = 't'\ntolerance = { abs = nan }", "abs must be a finite number"},
      {"twin = 't'\ntolerance = { abs = 1, ulp = 1 }", "a tolerance is"},
      {"twin = 't'\nkeys = {}", "not empty"},
      {"twin = 't'\nbaseline = 'identicle'", "did you mean 'identical'"},
      {"twin = 't'\nrepeat = 0", "at least 1"},
      {"twin = 't'\nformat = 'bytes'\ntolerance.abs = 1", "only be compared exactly"},
      {"twin = 't {n}'", "{n} has a value only"},
      {"time = 't'\ncounts = [1, 2]", "must use {n}"},
      {"time = 't {n}'\ncounts = [2, 2]", "the second larger"},
      {"run = 't'\nlock = '../x'", "no /"},
      {"run = 't'\ntimeout = 0", "above 0"},
      {"run = 't'\noutput_has = { a = 1 }", "no JSON pointer"},
      {"run = 't'\nnotes = { a = '(' }", "no regular expression"},
      {"run = \"t \\u0000o\"", "NUL"},
      {"run = 't {a}'\nvars = { a = '{b}', b = '{a}' }", "defined by itself"},
      {"run = 't -{a}'\nvars.a = [1]", "whole argument"},
      {"run = 't'\nvars.build = 'x'", "built in"},
      {"run = 't {typo}'\nbackends = ['cuda']", "unknown placeholder {typo}"},
      {"run = 't'\nwhen = 'typo'", "unknown placeholder {typo}"},
      {"run = 't'\nbackends = ['cdua']", "did you mean 'cuda'"},
      {"use = 'a'\n[template.a]\nuse = 'a'", "uses itself"},
      {"run = 't'\nfixtures = ['nf']", "no fixture 'nf'"},
      {"run = 't'\nname = 'a'\n[[row.step]]\nrun = 't'\nname = 'a'", "named 'a' too"},
      {"run = 't'\n[[row]]\nid = 'R'\nstep = [{ run = 't' }]", "l.toml:7: there is already a row 'R'"},
      {"run = 't'\n[[row]]\nid = 'S'", "no [[row.step]]"},
      {"run = 't'\n[[row]]\nid.cuda = 'S'\nbackends = ['cuda', 'hip']\nstep = [{ run = 't' }]",
       "one text for each"},
      {"run = t", "l.toml:5: "},
  };
  for (const auto& fault : faults) {
    EXPECT_THAT([&] { plan_of("[[row]]\nid = 'R'\n[[row.step]]\n" + fault.first); },
                testing::ThrowsMessage<Error>(HasSubstr(fault.second)))
        << fault.first;
  }
  EXPECT_THAT([] { Ledger::parse("version = 2\nnew = 1", "l.toml", "/"); },
              testing::ThrowsMessage<Error>(HasSubstr("version = 1")));
}

TEST(Plan, VariablesThatDoubleOneAnotherAreStopped) {
  std::string text = "[[row]]\nid = 'R'\nstep = [{ run = 't {v12}' }]\n[vars]\nv0 = 'xxxxxxxx'\n";
  for (int i = 1; i <= 12; ++i)
    text += "v" + std::to_string(i) + " = '" + [&] {
      const std::string p = "{v" + std::to_string(i - 1) + "}";
      return p + p + p;
    }() + "'\n";
  EXPECT_THAT([&] { plan_of(text); },
              testing::ThrowsMessage<Error>(HasSubstr("placeholders would be filled in")));
}

}  // namespace
}  // namespace twinproof::ledger

#include <fmt/format.h>

#include "base/text.h"
#include "kit/report/formats.h"
#include "kit/report/wording.h"

namespace twinproof::report {
namespace {

std::string attribute(std::string_view text) { return base::escape_markup(base::one_line(text)); }

std::string test_case(const EntryResult& entry) {
  std::string text = fmt::format("    <testcase classname=\"{}\" name=\"{}\" time=\"{:.3f}\">\n",
                                 attribute(entry.backend), attribute(entry.row), entry.seconds);
  const std::string body = base::escape_markup(fmt::to_string(fmt::join(details(entry), "\n")));
  if (entry.verdict == Verdict::kPass) {
    text += fmt::format("      <system-out>{}</system-out>\n", body);
  } else {
    const char* tag = entry.verdict == Verdict::kFail    ? "failure"
                      : entry.verdict == Verdict::kError ? "error"
                                                         : "skipped";
    text += fmt::format("      <{0} message=\"{1}\">{2}{3}</{0}>\n", tag, attribute(notes(entry)), body,
                        entry.replay.empty() ? "" : "\nReplay: " + attribute(entry.replay));
  }
  return text + "    </testcase>\n";
}

}  // namespace

std::string junit(const RunResult& run) {
  double seconds = 0;
  for (const EntryResult& entry : run.entries) seconds += entry.seconds;
  const std::string counts =
      fmt::format(R"(name="twinproof" tests="{}" failures="{}" errors="{}" skipped="{}" time="{:.3f}")",
                  run.entries.size(), run.count(Verdict::kFail), run.count(Verdict::kError),
                  run.count(Verdict::kSkip) + run.count(Verdict::kDryRun), seconds);
  std::string text = fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {0}>\n  <testsuite {0} timestamp=\"{1}\" "
      "hostname=\"{2}\">\n    <properties>\n",
      counts, attribute(run.host.time), attribute(run.host.name));
  for (const auto& [label, value] : host_facts(run)) {
    text += fmt::format("      <property name=\"{}\" value=\"{}\"/>\n", attribute(label), attribute(value));
  }
  text += "    </properties>\n";
  for (const EntryResult& entry : run.entries) text += test_case(entry);
  return text + "  </testsuite>\n</testsuites>\n";
}

}  // namespace twinproof::report

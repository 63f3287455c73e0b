// This file writes the HTML report of a run or of a comparison.
#include <fmt/format.h>

#include <algorithm>

#include "base/page.h"
#include "kit/report/charts.h"
#include "kit/report/comparison_report.h"
#include "kit/report/formats.h"
#include "kit/report/sweeps.h"
#include "kit/report/wording.h"

namespace twinproof::report {
namespace {

using base::escape_markup;

constexpr size_t kMostCharts = 12;  // The limit for one comparison.

constexpr const char* kReportStyle = R"(
body { max-width: 62rem; } h1 { font-size: 1.5rem; } h2 { margin-top: 2rem; } h3 { font-size: 1rem; margin: 1rem 0 .2rem; }
th, td { text-align: left; vertical-align: top; padding: .3rem 1.2rem .3rem 0; }
thead th, .result, .facts th { white-space: nowrap; }
.result { font-weight: 700; text-decoration: none; } .PASS { color: var(--pass); } .FAIL, .ERROR { color: var(--fail); }
.SKIP, .DRY-RUN { color: var(--skip); } .facts th { color: var(--faint); font-weight: 400; }
section { border: 1px solid var(--rule); border-radius: 6px; padding: 0 1rem .8rem; margin: 1rem 0; }
section h2 { margin: .8rem 0 .2rem; } section:target { border-color: var(--ours); } p, ul { margin: .3rem 0; }
pre { background: var(--panel); padding: .6rem; margin: .4rem 0; white-space: pre-wrap; font-size: 13px; }
summary { cursor: pointer; color: var(--faint); } svg { width: 100%; max-width: 702px; margin: .2rem 0; }
.axis { stroke: var(--faint); } .error { fill: var(--fail); }
.ours { fill: var(--ours); opacity: .7; } .other { fill: var(--faint); opacity: .7; }
.grid { stroke: var(--rule); } polyline.ours { fill: none; stroke: var(--ours); } polyline.other { fill: none; stroke: var(--faint); }
.sweep { font-size: 14px; } .sweep a { color: var(--ours); } .sweep td:nth-child(n+3):nth-child(-n+5) { white-space: nowrap; }
.ground { fill: var(--panel); stroke: var(--rule); } .heat { shape-rendering: crispEdges; } .heat .other { fill: var(--ours); opacity: 1; }
)";

std::string badge(Verdict verdict) {
  return fmt::format(R"(<span class="result {0}">{0}</span>)", name_of(verdict));
}

std::string paragraph(std::string_view text, const char* style = "") {
  return fmt::format("<p class=\"{}\">{}</p>\n", style, escape_markup(text));
}

std::string matrix(const std::vector<EntryResult>& entries) {
  std::vector<std::string> backends;
  for (const EntryResult& entry : entries) {
    if (std::ranges::count(backends, entry.backend) == 0) backends.push_back(entry.backend);
  }
  std::string text = "<table id=\"matrix\"><thead><tr><th>Row</th>";
  for (const std::string& backend : backends) text += "<th>" + escape_markup(backend) + "</th>";
  text += "</tr></thead><tbody>\n";
  for (size_t first = 0, end = 0; first < entries.size(); first = end) {
    std::map<std::string, std::string> cells;
    for (; end < entries.size() && entries[end].row == entries[first].row; ++end) {
      cells[entries[end].backend] = fmt::format(R"(<a class="result {1}" href="#entry-{0}">{1}</a>)", end,
                                                name_of(entries[end].verdict));
    }
    text += "<tr><td>" + escape_markup(entries[first].row) + "</td>";
    for (const std::string& backend : backends) text += "<td>" + cells[backend] + "</td>";
    text += "</tr>\n";
  }
  return text + "</tbody></table>\n";
}

std::string comparison_part(const compare::Comparison& comparison, const std::string& title) {
  if (comparison.identical()) return paragraph(title + ": " + comparison.summary());
  std::string text = paragraph(title + (comparison.passed() ? ": " + comparison.summary() : ":")) + "<ul>";
  for (const std::string& fault : comparison.faults) text += "<li>" + escape_markup(fault) + "</li>\n";
  for (size_t i = 0; i < comparison.differences.size(); ++i) {
    const compare::KeyDifference& difference = comparison.differences[i];
    text += "<li>" + escape_markup(difference.headline());
    for (const std::string& line : difference.diagnosis()) text += paragraph(line);
    text += (i < kMostCharts ? heat_map(difference) + error_chart(difference) : "") + "</li>\n";
  }
  if (comparison.unlisted_differences > 0)
    text += "<li>" + escape_markup(comparison.lines().back()) + "</li>\n";
  return text + "</ul>\n";
}

std::string step_part(const StepResult& step) {
  std::string text = fmt::format("<h3>{} {}</h3>\n", escape_markup(step.name), badge(step.verdict));
  for (const std::string& problem : step.problems) {
    if (!step.comparison || problem != step.comparison->summary()) text += paragraph(problem, "FAIL");
  }
  if (step.comparison) text += comparison_part(*step.comparison, "Against the reference");
  for (const auto& [output, comparison] : step.against_baseline)
    text += comparison_part(comparison, output + " against the baseline");
  if (const auto& timing = step.timing) {
    text += paragraph(describe(*timing)) + timing_chart(*timing);
    if (timing->call)
      text += "<pre>" + escape_markup(fmt::to_string(fmt::join(call_details(*timing), "\n"))) + "</pre>\n";
    text += paragraph(fmt::format("Before timing: load {:.2f}{}", timing->load,
                                  timing->device_use.empty() ? "" : "; device: " + timing->device_use),
                      "faint");
  }
  for (const std::string& note : step.notes) text += paragraph(note);
  return text;
}

std::string entry_part(const EntryResult& entry, size_t index) {
  std::string text = fmt::format(
      "<section id=\"entry-{}\"><h2>{} {} <span class=\"faint\">on {}, {:.1f} s</span></h2>\n", index,
      badge(entry.verdict), escape_markup(entry.row), escape_markup(entry.backend), entry.seconds);
  if (!entry.what.empty()) text += paragraph(entry.what, "faint");
  if (!entry.reason.empty()) text += paragraph(entry.reason);
  if (!entry.ran_in.empty()) text += paragraph("Ran in " + entry.ran_in, "faint");
  if (entry.reused) text += paragraph("Reused from the interrupted run.");
  for (const StepResult& step : entry.steps) text += step_part(step);
  if (!entry.replay.empty()) text += "<h3>Replay</h3><pre>" + escape_markup(entry.replay) + "</pre>\n";
  if (!entry.log_tail.empty()) {
    text += fmt::format("<details><summary>The end of {}/log.txt</summary><pre>{}</pre></details>\n",
                        escape_markup(entry.folder), escape_markup(entry.log_tail));
  }
  return text + "</section>\n";
}

}  // namespace

std::string html(const compare::Comparison& comparison, const std::string& subject) {
  const Verdict verdict = comparison.passed() ? Verdict::kPass : Verdict::kFail;
  std::string text = base::page_start(fmt::format("twinproof: {}", name_of(verdict)), kReportStyle) +
                     fmt::format("<h1>{} {}</h1>\n", badge(verdict), escape_markup(subject));
  text += comparison_part(comparison, "Found");
  for (const std::string& warning : comparison.warnings) text += paragraph("Warning: " + warning, "SKIP");
  return text + "</body></html>\n";
}

std::string html(const RunResult& run) {
  const auto [entries, rest] = excerpt(run);
  std::string text = base::page_start("twinproof: " + last_line(run), kReportStyle) +
                     fmt::format("<h1>{}</h1>\n", escape_markup(last_line(run))) + matrix(entries);
  for (const std::string& line : rest) text += paragraph(line);
  text += sweeps_part(entries);
  for (const Verdict verdict :
       {Verdict::kError, Verdict::kFail, Verdict::kPass, Verdict::kSkip, Verdict::kDryRun}) {
    for (size_t i = 0; i < entries.size(); ++i) {
      if (entries[i].verdict == verdict) text += entry_part(entries[i], i);
    }
  }
  text += "<h2>Machine and build</h2>\n<table class=\"facts\">\n";
  for (const auto& [label, value] : host_facts(run))
    text += fmt::format("<tr><th>{}</th><td>{}</td></tr>\n", escape_markup(label), escape_markup(value));
  return text + "</table>\n</body></html>\n";
}

}  // namespace twinproof::report

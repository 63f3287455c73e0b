#include "kit/ledger/plan/check.h"

#include <fmt/format.h>

#include <set>

#include "base/files.h"
#include "base/text.h"
#include "kit/ledger/plan/listing.h"
#include "twinproof/error.h"

namespace twinproof::ledger {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view kOpening = "<!-- twinproof:rows -->";
constexpr std::string_view kClosing = "<!-- /twinproof:rows -->";

/// A file's text around its generated table.
struct Page {
  std::string before;
  std::string table;
  std::string after;
  bool has_marks = false;
};

/// Text that quotes a mark as code is the user's, and no table starts or ends there.
size_t find_mark(std::string_view text, std::string_view mark, size_t from = 0) {
  size_t at = text.find(mark, from);
  while (at != std::string_view::npos && at > 0 && text[at - 1] == '`') at = text.find(mark, at + 1);
  return at;
}

Page read_page(const fs::path& file) {
  const std::string text = base::read_file(file);
  try {
    base::require_utf8(text);
  } catch (const Error& error) {
    throw Error(file.string() + ": " + error.what());
  }
  const size_t opening = find_mark(text, kOpening);
  if (opening == std::string::npos) return {text};
  const size_t start = opening + kOpening.size();
  const size_t end = find_mark(text, kClosing, start);
  if (end == std::string::npos || find_mark(text, kOpening, start) < end)
    throw Error(fmt::format("{}: {} has no {} after it", file.string(), kOpening, kClosing));
  return {text.substr(0, start), text.substr(start, end - start), text.substr(end), true};
}

/// The id must be a whole word: T-1 is not found in T-10 or T-1-B.
bool mentions(std::string_view text, const std::string& id) {
  const auto continues = [&](size_t i) {
    return i < text.size() &&
           (std::isalnum(static_cast<unsigned char>(text[i])) != 0 || text[i] == '-' || text[i] == '_');
  };
  for (size_t at = text.find(id); at != std::string_view::npos; at = text.find(id, at + 1)) {
    if (!continues(at - 1) && !continues(at + id.size())) return true;
  }
  return false;
}

void check_tracker(const Plan& plan, const fs::path& file, CheckResult& result) {
  const Page page = read_page(file);  // The generated table names every row, and must not count.
  std::set<std::string> seen;
  for (const Entry& entry : plan.entries) {
    if (!seen.insert(entry.row).second || mentions(page.before, entry.row) || mentions(page.after, entry.row))
      continue;
    result.problems.push_back(fmt::format("{}: the row '{}' is not in the tracker {}", plan.ledger,
                                          base::one_line(entry.row), file.string()));
  }
}

void check_table(const Plan& plan, const fs::path& file, bool write, CheckResult& result) {
  Page page = fs::exists(file) ? read_page(file) : Page{};
  const std::string newline =
      page.before.find("\r\n") != std::string::npos || page.table.starts_with('\r') ? "\r\n" : "\n";
  const std::string table =
      fmt::to_string(fmt::join(base::split("\n" + markdown_table(plan), '\n'), newline));
  if (page.has_marks && page.table == table) return;
  if (!write) {
    result.problems.push_back(fmt::format("{}: the table of rows is {}; run twinproof check --write",
                                          file.string(), page.has_marks ? "out of date" : "missing"));
    return;
  }
  if (!page.has_marks)
    page = {fmt::format("{}{}{}", page.before, page.before.empty() ? "" : newline, kOpening), "",
            std::string(kClosing) + newline};
  base::make_folders(file.parent_path());
  base::write_file(file, page.before + table + page.after);
  result.rewrote_table = true;
}

}  // namespace

CheckResult check_ledger(const Ledger& ledger, bool write) {
  const Plan plan = make_plan(ledger, {});
  CheckResult result{plan.entries.size()};
  if (plan.entries.empty()) result.problems.push_back(ledger.name() + ": the ledger has no row");
  if (const fs::path tracker = ledger.file_at("tracker"); !tracker.empty())
    check_tracker(plan, tracker, result);
  const fs::path table = ledger.file_at("table");
  if (std::error_code absent;
      fs::equivalent(table, ledger.folder() / fs::path(ledger.name()).filename(), absent))
    throw Error(ledger.name() + ": 'table' names the ledger itself; name a Markdown file");
  if (!table.empty()) check_table(plan, table, write, result);
  return result;
}

}  // namespace twinproof::ledger

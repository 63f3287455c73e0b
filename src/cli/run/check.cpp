#include "kit/ledger/plan/check.h"

#include <fmt/format.h>

#include "cli/common/parser.h"
#include "kit/ledger/parse/schema.h"

namespace twinproof::cli {

int check(Arguments arguments) {
  std::string file = "twinproof.toml";
  bool write = false;
  bool schema = false;
  Parser parser(
      "check",
      "Validate a ledger, find its row ids in its tracker, and keep its table of rows in step. Runs nothing.",
      "twinproof check --write");
  parser.text("LEDGER", "FILE", file, "Default: ./twinproof.toml");
  parser.flag("--write", write, "Bring the table of rows up to date");
  parser.flag("--schema", schema, "Print the ledger format's JSON Schema instead");
  if (!parser.parse(arguments)) return kFine;
  if (schema) {
    fmt::print("{}", ledger::json_schema());
    return kFine;
  }

  const ledger::Ledger ledger = ledger::Ledger::load(file);
  const ledger::CheckResult result = ledger::check_ledger(ledger, write);
  if (result.rewrote_table) fmt::print("Updated {}\n", ledger.file_at("table").string());
  for (const std::string& problem : result.problems) fmt::print("{}\n", problem);
  if (!result.problems.empty()) return kCheckFailed;
  fmt::print("{} is sound: {} {}\n", file, result.entries, result.entries == 1 ? "entry" : "entries");
  return kFine;
}

}  // namespace twinproof::cli

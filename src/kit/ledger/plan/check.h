// `check` keeps a ledger consistent with the documents that describe it.
#pragma once

#include "kit/ledger/parse/ledger.h"

namespace twinproof::ledger {

struct CheckResult {
  size_t entries = 0;
  Words problems;
  bool rewrote_table = false;
};

/// Throws for a fault in the ledger itself. Row ids that the tracker lacks, and a table of the rows that is
/// out of date, are problems; with `write`, the table is brought up to date instead.
CheckResult check_ledger(const Ledger& ledger, bool write);

}  // namespace twinproof::ledger

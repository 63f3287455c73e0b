// Every key that a ledger may have. The validator and the published JSON Schema both read these tables.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace twinproof::retest {

constexpr int kLedgerVersion = 1;

enum class Section : uint8_t { kLedger, kBackend, kFixture, kRow, kStep, kTolerance };

enum class Type : uint8_t {
  kText,
  kTexts,   // one text or a list; for a command, one text is split
  kChoice,  // one of `choices`
  kFlag,
  kWhole,   // an integer from 0 up
  kNumber,  // finite, from 0 up
  kBound,   // a kNumber, or a text with a placeholder
  kId,      // a text, or one for each backend
  kCounts,  // [short, long] or [short, "auto"]
  kVariables,
  kMatrix,     // lists of values, by variable
  kTextTable,  // texts by name
  kAnyTable,
  kTolerance,
  kTolerances,  // by key pattern
  kFixtures,    // names, or step keys by name
  kTables,      // tables of `section`, by name
  kArray,       // a list of tables of `section`
};

/// The kinds of step that a key applies to.
enum StepKinds : uint8_t { kParityStep = 1, kRunStep = 2, kTimingStep = 4, kAnyStep = 7 };

struct Key {
  std::string_view name;
  Type type;
  std::string_view meaning;
  StepKinds kinds = kAnyStep;
  Section section = Section::kLedger;
  std::string_view choices = {};  // separated by spaces
};

std::span<const Key> keys_of(Section section);
std::string_view name_of(Section section);

/// For editors.
std::string json_schema();

}  // namespace twinproof::retest

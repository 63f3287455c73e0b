// These tables hold every key of a ledger. The validator and the published JSON Schema both read them.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace twinproof::ledger {

constexpr int kLedgerVersion = 1;

enum class Section : uint8_t { kLedger, kBackend, kFixture, kRow, kStep, kTolerance };

enum class Type : uint8_t {
  kText,
  kTexts,   // The value is one text or a list. For a command, one text is split.
  kChoice,  // The value is one of `choices`.
  kFlag,
  kWhole,   // The value is an integer from 0 up.
  kNumber,  // The value is a finite number from 0 up.
  kBound,   // The value is a kNumber, or a text with a placeholder.
  kId,      // The value is a text, or one for each backend.
  kCounts,  // The value is [short, long] or [short, "auto"].
  kVariables,
  kMatrix,     // The value has a list of values for each variable.
  kTextTable,  // The value has a text for each name.
  kAnyTable,
  kTolerance,
  kTolerances,  // The value has a tolerance for each key pattern.
  kFixtures,    // The value lists names, or has step keys for each name.
  kTables,      // The value has a table of `section` for each name.
  kArray,       // The value is a list of tables of `section`.
};

/// The kinds of step that a key applies to.
enum StepKinds : uint8_t { kParityStep = 1, kRunStep = 2, kTimingStep = 4, kAnyStep = 7 };

struct Key {
  std::string_view name;
  Type type;
  std::string_view meaning;
  StepKinds kinds = kAnyStep;
  Section section = Section::kLedger;
  std::string_view choices = {};  // These are separated by spaces.
};

std::span<const Key> keys_of(Section section);
std::string_view name_of(Section section);

/// Returns the JSON Schema that editors check a ledger with.
std::string json_schema();

}  // namespace twinproof::ledger

#include "kit/ledger/parse/schema.h"

#include <array>

#include "base/json.h"
#include "base/text.h"

namespace twinproof::ledger {
namespace {

using base::Json;
using enum Type;

constexpr Key nested(std::string_view name, Type type, Section section, std::string_view meaning) {
  return {name, type, meaning, kAnyStep, section};
}

constexpr Key choice(std::string_view name, std::string_view choices, std::string_view meaning) {
  return {name, kChoice, meaning, kParityStep, Section::kLedger, choices};
}

constexpr Key kVars{"vars", kVariables, "Values for placeholders; a list splices into a command's arguments"};
constexpr Key kNeeds{"needs", kTexts, "Files or folders that must exist before anything runs"};
constexpr Key kOnlyBackends{"backends", kTexts, "Left out on any other backend"};
constexpr Key kWhen{"when", kTexts, "Left out unless one of these variables is set"};
constexpr Key kUnless{"unless", kTexts, "Left out if one of these variables is set"};
constexpr Key kEnv{"env", kTextTable, "Environment variables for the commands"};
constexpr Key kTimeout{"timeout", kNumber,
                       "Seconds for each command, counted once its lock is held; default 1800"};
constexpr Key kToleranceKey{"tolerance", kTolerance,
                            "How far the twin may lie from the reference; default exact", kParityStep};
constexpr Key kKeys{"keys", kTolerances,
                    "Judge only these keys or JSON pointers (globs), each with its tolerance", kParityStep};
constexpr Key kCountsKey{"counts", kCounts,
                         "The short and the long run's {n}; \"auto\" finds a long one that resolves",
                         kTimingStep};

constexpr std::array kLedgerKeys = {
    Key{"version", kWhole, "The version of the ledger format: 1"},
    Key{"tracker", kText, "A file in which `check` must find every row's id"},
    Key{"table", kText, "A Markdown file in which `check` keeps a table of the rows"},
    Key{"allow_unchecked", kFlag, "Whether a run that checked and timed nothing exits 0"},
    Key{"vars", kVariables, "Values for placeholders; each is also a flag of `run`"},
    nested("backend", kTables, Section::kBackend, "Backends by name; optional for cpu, cuda, hip and sycl"),
    nested("fixture", kTables, Section::kFixture, "Inputs that steps are repeated on, by name"),
    nested("template", kTables, Section::kStep, "Step keys that steps share through `use`, by name"),
    nested("row", kArray, Section::kRow, "The claims"),
};

constexpr std::array kBackendKeys = {
    Key{"match", kText, "Part of the name or the UUID of the device to use"},
    Key{"lock", kText, "The lock file's name, or \"none\"; by default the physical card's"},
    Key{"probe", kTexts, "A command; the backend is absent if it fails"},
    Key{"gres", kText, "What each Slurm job asks for, or \"none\"; by default gpu:1 for cuda, hip and sycl"},
    Key{"constraint", kText, "The features that a Slurm job's node must have"},
    Key{"sbatch", kTexts, "Further options for sbatch, such as --time=30"},
    kEnv,
    kVars,
};

constexpr std::array kFixtureKeys = {
    Key{"make", kTexts, "A command that makes the fixture, run once before the first step that uses it"},
    kVars,
    kNeeds,
    kOnlyBackends,
    kWhen,
    kUnless,
    kToleranceKey,
    kKeys,
    kCountsKey,
};

constexpr std::array kRowKeys = {
    Key{"id", kId, "The row's name, or one for each backend"},
    Key{"what", kText, "The claim, in words"},
    Key{"backends", kTexts, "The backends that it is made for; default cpu"},
    Key{"matrix", kMatrix, "One row for each combination of these values; the id must use them"},
    kVars,
    kNeeds,
    nested("step", kArray, Section::kStep, "The steps, run in order"),
};

constexpr std::array kStepKeys = {
    Key{"name", kText, "Names the step in reports and its kept outputs"},
    Key{"use", kText, "A template whose keys this step starts from"},
    Key{"fixtures", kFixtures, "One step for each of these fixtures; a table gives each one keys of its own"},
    Key{"matrix", kMatrix, "One step for each combination of these values"},
    kVars,
    kNeeds,
    kOnlyBackends,
    kWhen,
    kUnless,
    kEnv,
    kTimeout,
    Key{"cwd", kText, "The folder that the commands run in; default the ledger's"},
    Key{"lock", kText, "\"device\" (the default), \"none\", or a lock file's name"},
    Key{"cleanup", kTexts, "A command that runs after the step, however that ended"},
    Key{"stderr_lacks", kTexts, "The step fails if its command prints one of these on standard error"},
    Key{"output_has", kAnyTable, "Values that the command's JSON output must hold, by JSON pointer"},
    Key{"notes", kTextTable, "Figures to lift from what the command prints: regular expressions, by label"},
    Key{"twin", kTexts, "The command under test; it writes {output}, or else prints its result", kParityStep},
    Key{"reference", kTexts, "The command whose result is right", kParityStep},
    Key{"truth", kTexts, "The command that gives the result in fp64; the twin then needs no tolerance",
        kParityStep},
    Key{"terms", kBound, "With a truth, the length of the kernel's longest sum; default 1024", kParityStep},
    Key{"precision", kText, "With a truth, what the twin is meant to compute in, such as tf32 or bf16",
        kParityStep},
    choice("format", "json xml csv tsv txt npy npz safetensors pt raw bytes folder",
           "How the outputs are read; default json"),
    Key{"dtype", kText, "The element type of raw outputs, such as bf16", kParityStep},
    Key{"reference_dtype", kText, "That of the reference's output, if it is another", kParityStep},
    Key{"shape", kTexts, "The extents of raw outputs; default one axis", kParityStep},
    Key{"strides", kTexts, "The strides of raw outputs, in elements; default packed", kParityStep},
    Key{"audit", kFlag,
        "Whether a check that zeros, a constant, a shift by one or a stale last row would pass fails; "
        "without this key it draws a warning",
        kParityStep},
    kToleranceKey,
    kKeys,
    choice("baseline", "report identical",
           "Whether a difference from --baseline is only reported (the default) or fails"),
    Key{"repeat", kWhole, "Runs of the twin, which must all give the same output", kParityStep},
    choice("repeat_within", "exact tolerance",
           "Whether each repeated run must equal the first (the default), or only be within the tolerance"),
    Key{"run", kTexts, "A command that must exit 0; 77 means skipped", kRunStep},
    Key{"fails_with", kTexts, "The exit codes that are a FAIL; any other but 0 and 77 is then an ERROR",
        kRunStep},
    Key{"time", kTexts, "The command to time", kTimingStep},
    Key{"against", kTexts, "A command that it is timed beside, for the speed-up", kTimingStep},
    Key{"against_on_host", kFlag,
        "Whether that command leaves the device alone, and so runs without its lock", kTimingStep},
    kCountsKey,
    Key{"auto_seconds", kNumber, "What the long run of counts = [N, \"auto\"] must add; default 0.25",
        kTimingStep},
    Key{"unit", kText, "What {n} counts", kTimingStep},
    Key{"counted", kText, "A JSON pointer to a number or an array in the output that must equal {n}",
        kTimingStep},
    Key{"seconds_at", kText, "A JSON pointer to the seconds that the command measured for its own work",
        kTimingStep},
    Key{"rate_at", kText, "A JSON pointer to the units a second that the command measured for its own work",
        kTimingStep},
    Key{"bytes", kNumber,
        "The bytes that the command moves for each unit, or in all; a reported time that they do not allow "
        "fails",
        kTimingStep},
    Key{"max_slowdown", kNumber,
        "Passes only if shown to be at most this share slower than the baseline or other build, such as 0.1",
        kTimingStep},
};

constexpr std::array kToleranceKeys = {
    Key{"abs", kBound, "Absolute; with rel, |a - e| <= abs + rel * |e|"},
    Key{"rel", kBound, "Relative to the expected value"},
    Key{"atol", kBound, "Another name for abs"},
    Key{"rtol", kBound, "Another name for rel"},
    Key{"ulp", kBound, "Units in the last place"},
    Key{"places", kBound, "Decimal places: 4 means within 5e-5"},
    Key{"rms", kBound, "The errors' root mean square, over the largest |e|"},
    Key{"noise", kBound, "Expected values up to this size are only noise, which a twin need not follow"},
    Key{"terms", kBound, "Each value is a sum of this many terms: the bound grows by sqrt(terms / at_terms)"},
    Key{"at_terms", kBound, "The length of sums for which the bound is given; default 1"},
};

Json type_is(Json type) { return {{"type", std::move(type)}}; }
Json list_of(Json item) { return {{"type", "array"}, {"items", std::move(item)}}; }
Json table_of(Json value) { return {{"type", "object"}, {"additionalProperties", std::move(value)}}; }
Json either(Json a, Json b) { return {{"anyOf", Json::array({std::move(a), std::move(b)})}}; }
Json reference_to(Section section) { return {{"$ref", "#/definitions/" + std::string(name_of(section))}}; }

Json tolerance_schema() {
  return either({{"type", "string"}, {"pattern", "^(exact$|[{])"}}, reference_to(Section::kTolerance));
}

Json schema_of(const Key& key) {
  const Json text = type_is("string");
  const Json scalar = type_is(Json::array({"string", "number", "boolean"}));
  const Json whole = {{"type", "integer"}, {"minimum", 0}};
  switch (key.type) {
    case kText:
      return type_is("string");
    case kTexts:
      return either(text, list_of(scalar));
    case kChoice:
      return {{"enum", base::split(key.choices, ' ')}};
    case kFlag:
      return type_is("boolean");
    case kWhole:
      return {{"type", "integer"}, {"minimum", 0}};
    case kNumber:
      return {{"type", "number"}, {"minimum", 0}};
    case kBound:
      return either({{"type", "number"}, {"minimum", 0}}, {{"type", "string"}, {"pattern", "[{]"}});
    case kId:
      return either(text, table_of(text));
    case kCounts:
      return {{"type", "array"}, {"items", either(whole, text)}, {"minItems", 2}, {"maxItems", 2}};
    case kVariables:
      return table_of(either(scalar, list_of(scalar)));
    case kMatrix:
      return table_of(list_of(scalar));
    case kTextTable:
      return table_of(scalar);
    case kAnyTable:
      return type_is("object");
    case kTolerance:
      return tolerance_schema();
    case kTolerances:
      return table_of(tolerance_schema());
    case kFixtures:
      return either(list_of(text), table_of(reference_to(Section::kStep)));
    case kTables:
      return table_of(reference_to(key.section));
    case kArray:
      break;
  }
  return list_of(reference_to(key.section));
}

Json schema_of(Section section) {
  Json schema = {{"type", "object"}, {"additionalProperties", false}};
  for (const Key& key : keys_of(section)) {
    Json& property = schema["properties"][std::string(key.name)] = schema_of(key);
    property["description"] = key.meaning;
  }
  return schema;
}

}  // namespace

std::span<const Key> keys_of(Section section) {
  const std::array<std::span<const Key>, 6> keys = {kLedgerKeys, kBackendKeys, kFixtureKeys,
                                                    kRowKeys,    kStepKeys,    kToleranceKeys};
  return keys.at(static_cast<size_t>(section));
}

std::string_view name_of(Section section) {
  return std::array{"ledger", "backend", "fixture", "row", "step", "tolerance"}.at(
      static_cast<size_t>(section));
}

std::string json_schema() {
  Json schema = schema_of(Section::kLedger);
  schema["$schema"] = "http://json-schema.org/draft-07/schema#";
  schema["title"] = "twinproof ledger";
  schema["required"] = Json::array({"version"});
  for (const Section section :
       {Section::kBackend, Section::kFixture, Section::kRow, Section::kStep, Section::kTolerance}) {
    schema["definitions"][std::string(name_of(section))] = schema_of(section);
  }
  schema["definitions"]["row"]["required"] = Json::array({"id", "step"});
  return schema.dump(1) + "\n";
}

}  // namespace twinproof::ledger

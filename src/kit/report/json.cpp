// Members are named as in results.h. A reader gives a missing member its default and ignores an unknown one,
// so adding a member needs no new version; renaming one, or changing its meaning, does.
#include "base/json.h"

#include <fmt/format.h>

#include <algorithm>

#include "kit/report/comparison_report.h"
#include "kit/report/formats.h"
#include "twinproof/error.h"

template <class T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& to, const std::optional<T>& from) { to = from ? json(*from) : json(); }
  static void from_json(const json& from, std::optional<T>& to) {
    to = from.is_null() ? std::nullopt : std::optional(from.get<T>());
  }
};

namespace twinproof {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(KernelTime, name, seconds, launches)

namespace compare {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Mismatch, where, expected, actual)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Pattern, kind, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Tightest, absolute, relative, ulps, rms)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(HeatMap, axes, cell, columns, errors)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(KeyDifference, key, tolerance, compared, rejected,
                                                largest_error, first, worst, errors, errors_stride, shape,
                                                not_two_numbers, ulp_histogram, ulp_type, patterns, tightest,
                                                heat_map, finding)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Comparison, compared, special, faults, differences, warnings,
                                                audited, rejected, unlisted_differences, times_rounding)

}  // namespace compare

namespace report {

using base::Json;

// Not the library's macro for enums, which reads an unknown name as the first value: here that would be PASS.
template <class Enum>
Enum enum_named(const Json& name, Enum last) {
  for (int i = 0; i <= static_cast<int>(last); ++i) {
    if (name == name_of(static_cast<Enum>(i))) return static_cast<Enum>(i);
  }
  throw Error("unknown value " + name.dump());
}

void to_json(Json& to, Verdict from) { to = name_of(from); }
void to_json(Json& to, Change::Kind from) { to = name_of(from); }
void from_json(const Json& from, Verdict& to) { to = enum_named(from, Verdict::kDryRun); }
void from_json(const Json& from, Change::Kind& to) { to = enum_named(from, Change::Kind::kSlower); }

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Estimate, value, low, high)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Series, counts, samples, estimate, unresolved, waits)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Change, against, kind, ratio, their_samples, unresolved)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(CallCost, host_seconds, elapsed_seconds, hertz, kernels)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(CallTiming, method, is_cold, arguments, twin, against,
                                                speedup, verdict, bytes, flops, bandwidth, arithmetic)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Timing, unit, twin, against, changes, load, device_use,
                                                command, device, call)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(StepResult, name, verdict, is_check, problems, notes, outputs,
                                                comparison, against_baseline, timing, cases, failed_cases,
                                                inputs_hash, results_hash)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(DeviceRecord, id, name, uuid, driver, lock)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(BackendRecord, build, device, absent, engine, code)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(EntryResult, row, what, backend, folder, verdict, reason,
                                                steps, seconds, replay, log_tail, recipe, files, reused,
                                                engine_seconds, ran_in, time, made)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(HostRecord, twinproof, time, name, processor, cores, load,
                                                ledger, commit, dirty, command, backends, bundles, node, job)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Shard, index, count, fingerprint, all_entries, places)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(RunResult, host, entries, interrupted, baseline,
                                                since_baseline, abridged, shard, machines, allows_unchecked)

namespace {

/// The members that name files and verdicts must stay as they are, or the result could not be read.
void mask_texts(Json& json, const base::Secrets& secrets) {
  constexpr std::array kStructural = {"row", "backend", "folder", "name", "outputs", "verdict", "kind"};
  if (json.is_string()) json = secrets.mask(json.get_ref<const std::string&>());
  if (!json.is_structured()) return;
  for (auto item = json.begin(); item != json.end(); ++item) {
    const std::string key = json.is_object() ? item.key() : "";
    if (key == "files" || key == "code") {
      Json hashes = Json::object();
      for (const auto& [path, hash] : item->items()) hashes[secrets.mask(path)] = hash;
      *item = hashes;
    } else if (std::ranges::count(kStructural, key) == 0) {
      mask_texts(*item, secrets);
    }
  }
}

template <class Result>
void mask_result(Result& result, const base::Secrets& secrets) {
  if (secrets.empty()) return;
  Json json = result;
  mask_texts(json, secrets);
  result = json.get<Result>();
}

}  // namespace

void mask_secrets(EntryResult& entry, const base::Secrets& secrets) { mask_result(entry, secrets); }
void mask_secrets(RunResult& run, const base::Secrets& secrets) { mask_result(run, secrets); }

std::string json(const RunResult& run) {
  Json root = run;
  root["version"] = kResultsVersion;
  return root.dump(1, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string json(const compare::Comparison& comparison) {
  Json root = comparison;
  root.update(
      {{"version", kComparisonVersion}, {"passed", comparison.passed()}, {"summary", comparison.summary()}});
  return root.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string record_of(const StepResult& step) { return json(RunResult{.entries = {{.steps = {step}}}}); }

StepResult parse_record(std::string_view text) { return parse_json(text).entries.at(0).steps.at(0); }

RunResult parse_json(std::string_view text) {
  const Json root = base::parse_json(text);
  if (!root.contains("version") || !root.contains("entries")) throw Error("this is no twinproof result");
  if (root["version"] != kResultsVersion) {
    throw Error(fmt::format("it has version {}, and this twinproof reads version {}; use a later one",
                            root["version"].dump(), kResultsVersion));
  }
  try {
    return root.get<RunResult>();
  } catch (const Json::exception& error) {
    throw Error(std::string("it is damaged: ") + error.what());
  }
}

}  // namespace report
}  // namespace twinproof

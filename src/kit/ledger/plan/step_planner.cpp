#include "kit/ledger/plan/step_planner.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/json.h"
#include "base/pattern.h"
#include "base/text.h"
#include "kit/ledger/parse/schema.h"
#include "kit/ledger/plan/comparison_keys.h"
#include "twinproof/device.h"

namespace twinproof::ledger {
namespace {

constexpr double kDefaultTimeout = 1800;

const toml::table& find_named(const Ledger& ledger, const char* section, const toml::node& place,
                              const std::string& name) {
  const toml::node* all = ledger.document().root.get(section);
  const toml::node* found = all != nullptr ? all->as_table()->get(name) : nullptr;
  if (found == nullptr)
    throw LedgerError(
        place, fmt::format("there is no {} '{}'; {}", section, name, base::suggest(name, names_of(all))));
  return *found->as_table();
}

std::vector<const toml::table*> templates_of(const Ledger& ledger, const toml::table& step) {
  std::vector<const toml::table*> templates;
  for (const toml::node* use = step.get("use"); use != nullptr; use = templates.front()->get("use")) {
    const toml::table* used = &find_named(ledger, "template", *use, text_of(*use));
    if (std::ranges::count(templates, used) > 0)
      throw LedgerError(*use, fmt::format("the template '{}' uses itself", text_of(*use)));
    templates.insert(templates.begin(), used);
  }
  return templates;
}

base::Json json_of(const toml::node& node, const Scope& scope) {
  if (node.is_string()) return fixed_text(node, scope);
  if (node.is_integer()) return node.as_integer()->get();
  if (node.is_floating_point() && std::isfinite(node.as_floating_point()->get()))
    return node.as_floating_point()->get();
  if (node.is_boolean()) return node.as_boolean()->get();
  if (!node.is_array() && !node.is_table()) throw LedgerError(node, "JSON has no such value");
  base::Json json = node.is_array() ? base::Json::array() : base::Json::object();
  for (const auto& [name, value] : members_of(node.is_table() ? &node : nullptr))
    json[name] = json_of(*value, scope);
  for (size_t i = 0; node.is_array() && i < node.as_array()->size(); ++i)
    json.push_back(json_of((*node.as_array())[i], scope));
  return json;
}

void check_pointer(const toml::node& place, const std::string& pointer) {
  if (!pointer.starts_with('/'))
    throw LedgerError(place, fmt::format("'{}' is no JSON pointer; one starts with /", pointer));
}

void forbid(const toml::node& place, const Words& words, Late late, const char* reason) {
  if (uses(words, late)) throw LedgerError(place, fmt::format("{} {}", ledger::bind(mark(late), {}), reason));
}

void forbid_step_values(const toml::node& place, const Words& words) {
  for (const Late late : {Late::kOutput, Late::kCount}) forbid(place, words, late, "has no value here");
}

/// Reads one step from its layers, under one combination of its variables.
class StepReader {
 public:
  StepReader(const Ledger& ledger, const Layers& layers, const Scope& scope)
      : ledger_(ledger), layers_(layers), scope_(scope) {}

  PlannedStep read(const toml::table& place, const std::string& backend) const {
    PlannedStep planned{.is_included = is_included(backend)};
    Step& step = planned.step;
    const StepKinds kind = kind_of(place);
    if (kind == kParityStep) step.work = parity();
    if (kind == kRunStep) step.work = RunStep{command("run", false), failures()};
    if (kind == kTimingStep) step.work = timing();
    step.expectations = expectations();
    for (const auto& [key, words] : {std::pair{"make", &step.make_fixture}, {"cleanup", &step.cleanup}}) {
      *words = command(key, false);
      if (!words->empty()) forbid_step_values(*layers_.get(key), *words);
    }
    for (const toml::node* table : layers_.all("env")) {
      for (const auto& [name, value] : environment_of(table, scope_)) step.environment[name] = value;
    }
    if (const Words folder = paths_of(layers_.get("cwd"), scope_); !folder.empty())
      step.folder = folder.front();
    step.lock = layers_.get("lock") != nullptr ? lock_name_of(*layers_.get("lock"), scope_) : "device";
    const toml::node* timeout = layers_.get("timeout");
    step.timeout = base::Seconds(timeout != nullptr ? timeout->value_or(0.0) : kDefaultTimeout);
    if (timeout != nullptr && step.timeout.count() == 0)
      throw LedgerError(*timeout, "timeout must be above 0");
    for (const toml::node* needs : layers_.all("needs"))
      std::ranges::copy(paths_of(needs, scope_), std::back_inserter(planned.needs));
    return planned;
  }

 private:
  bool is_included(const std::string& backend) const {
    const auto any_set = [&](const toml::node* names) {
      return at(*names, [&] {
        return std::ranges::count_if(texts_of(names),
                                     [&](const std::string& name) { return scope_.is_set(name); }) > 0;
      });
    };
    bool included = true;
    for (const toml::node* names : layers_.all("when")) included &= any_set(names);
    for (const toml::node* names : layers_.all("unless")) included &= !any_set(names);
    for (const toml::node* names : layers_.all("backends")) {
      check_backends(ledger_, texts_of(names), *names);
      included &= std::ranges::count(texts_of(names), backend) > 0;
    }
    return included;
  }

  /// A fixture serves every kind of step; on any other layer, a key of another kind would be silently
  /// ignored.
  StepKinds kind_of(const toml::table& place) const {
    const auto has = [&](const char* key, StepKinds kind) { return layers_.get(key) != nullptr ? kind : 0; };
    const int kind = has("twin", kParityStep) | has("run", kRunStep) | has("time", kTimingStep);
    if (kind != kParityStep && kind != kRunStep && kind != kTimingStep)
      throw LedgerError(place, "a step has exactly one of twin, run and time");
    for (const toml::table* table : layers_.tables) {
      for (const auto& [name, value] : *table) {
        if (table == layers_.fixture ||
            (std::ranges::find(keys_of(Section::kStep), name.str(), &Key::name)->kinds & kind) != 0)
          continue;
        throw LedgerError(value, fmt::format("{} means nothing in a {} step", name.str(),
                                             kind == kRunStep      ? "run"
                                             : kind == kParityStep ? "twin"
                                                                   : "time"));
      }
    }
    return static_cast<StepKinds>(kind);
  }

  Words command(const char* key, bool is_counted) const {
    const toml::node* node = layers_.get(key);
    Words words = command_of(node, scope_);
    if (node == nullptr) return words;
    if (!is_counted) forbid(*node, words, Late::kCount, "has a value only in a timing step with counts");
    if (is_counted && !uses(words, Late::kCount))
      throw LedgerError(*node, fmt::format("the step has counts, so {} must use {{n}}", key));
    return words;
  }

  std::vector<int> failures() const {
    std::vector<int> codes;
    for (const std::string& text : texts_of(layers_.get("fails_with"))) {
      const int code = codes.emplace_back(base::parse_number<uint8_t>(text).value_or(0));
      if (code == 0 || code == kSkipExitCode)
        throw LedgerError(*layers_.get("fails_with"),
                          "fails_with takes exit codes from 1 to 255, but for 77");
    }
    return codes;
  }

  ParityStep parity() const {
    ParityStep parity{command("twin", false), command("reference", false), command("truth", false)};
    const auto is = [&](const char* key, const char* value) {
      return texts_of(layers_.get(key)) == Words{value};
    };
    parity.must_equal_baseline = is("baseline", "identical");
    if (const toml::node* repeat = layers_.get("repeat")) {
      parity.repeat = repeat->value_or(int64_t{0});
      if (parity.repeat < 1) throw LedgerError(*repeat, "repeat must be at least 1");
    }
    parity.repeats_within_tolerance = is("repeat_within", "tolerance");
    if (const toml::node* within = layers_.get("repeat_within");
        within != nullptr && layers_.get("repeat") == nullptr)
      throw LedgerError(*within, "repeat_within needs repeat");
    read_comparison(layers_, scope_, parity);
    return parity;
  }

  TimingStep timing() const {
    const toml::node* counts = layers_.get("counts");
    TimingStep timing{command("time", counts != nullptr), command("against", counts != nullptr)};
    if (counts != nullptr) {
      const std::string second = fixed_text((*counts->as_array())[1], scope_);
      const int64_t short_run =
          base::parse_number<int32_t>(fixed_text((*counts->as_array())[0], scope_)).value_or(-1);
      const int64_t long_run = base::parse_number<int64_t>(second).value_or(-1);
      if (short_run < 0 || (second != "auto" && long_run <= short_run)) {
        throw LedgerError(
            *counts,
            "counts must be two whole numbers, the first below 2^31 and the second larger or \"auto\"");
      }
      timing.counts = {short_run, second == "auto" ? std::nullopt : std::optional(long_run)};
    }
    if (const toml::node* seconds = layers_.get("auto_seconds")) {
      if (!timing.counts || timing.counts->long_run || seconds->value_or(0.0) == 0)
        throw LedgerError(*seconds, "auto_seconds must be above 0, and needs a long count of \"auto\"");
      timing.counts->auto_seconds = seconds->value_or(0.0);
    }
    timing.unit = layers_.get("unit") != nullptr ? fixed_text(*layers_.get("unit"), scope_) : "unit";
    if (const toml::node* counted = layers_.get("counted")) {
      check_pointer(*counted, timing.counted = fixed_text(*counted, scope_));
      if (counts == nullptr) throw LedgerError(*counted, "counted needs counts");
    }
    if (const toml::node* most = layers_.get("max_slowdown")) timing.max_slowdown = most->value<double>();
    if (const toml::node* on_host = layers_.get("against_on_host"))
      timing.is_against_on_host = on_host->value_or(false);
    timing.own_clock = own_clock(counts != nullptr);
    if (const toml::node* bytes = layers_.get("bytes")) {
      if (!timing.own_clock) throw LedgerError(*bytes, "bytes needs seconds_at or rate_at");
      timing.bytes = bytes->value<double>();
    }
    return timing;
  }

  std::optional<OwnClock> own_clock(bool has_counts) const {
    const toml::node* seconds = layers_.get("seconds_at");
    const toml::node* rate = layers_.get("rate_at");
    if (seconds == nullptr && rate == nullptr) return std::nullopt;
    if (seconds != nullptr && rate != nullptr)
      throw LedgerError(*rate, "give seconds_at or rate_at, not both");
    if (rate != nullptr && !has_counts) throw LedgerError(*rate, "rate_at needs counts");
    const toml::node& given = rate != nullptr ? *rate : *seconds;
    OwnClock clock{fixed_text(given, scope_), rate != nullptr};
    check_pointer(given, clock.pointer);
    return clock;
  }

  Expectations expectations() const {
    Expectations expected;
    for (const toml::node* texts : layers_.all("stderr_lacks")) {
      for (const std::string& text : at(*texts, [&] { return scope_.words(texts_of(texts)); })) {
        if (text.empty() || text.find('\0') != std::string::npos)
          throw LedgerError(*texts, "stderr_lacks needs texts that are known and not empty");
        expected.stderr_lacks.push_back(text);
      }
    }
    for (const toml::node* table : layers_.all("output_has")) {
      for (const auto& [pointer, value] : members_of(table)) {
        check_pointer(*value, pointer);
        expected.output_has[pointer] =
            json_of(*value, scope_).dump(-1, ' ', false, base::Json::error_handler_t::replace);
      }
    }
    for (const toml::node* table : layers_.all("notes")) {
      for (const auto& [label, pattern] : members_of(table)) {
        try {
          const base::Pattern compiles(expected.notes[label] = text_of(*pattern));
        } catch (const Error& error) {
          throw LedgerError(*pattern, error.what());
        }
      }
    }
    return expected;
  }

  const Ledger& ledger_;
  const Layers& layers_;
  const Scope& scope_;
};

/// Returns the step's layers on each of its fixtures, by the fixture's name, or under "" if it has none.
std::vector<std::pair<std::string, Layers>> layers_of(const Ledger& ledger, const toml::table& step) {
  Layers plain{templates_of(ledger, step)};
  plain.tables.push_back(&step);
  const toml::node* fixtures = plain.get("fixtures");
  const Words names = fixtures != nullptr && fixtures->is_table() ? names_of(fixtures) : texts_of(fixtures);
  if (names.empty()) return {{"", plain}};
  std::vector<std::pair<std::string, Layers>> all;
  for (const std::string& name : names) {
    Layers layers{plain.tables, &find_named(ledger, "fixture", *fixtures, name)};
    layers.tables.insert(layers.tables.end() - 1, layers.fixture);
    if (fixtures->is_table()) {
      const toml::table& own = *fixtures->as_table()->get(name)->as_table();
      if (own.contains("use") || own.contains("fixtures"))
        throw LedgerError(own, "use and fixtures belong to the step itself");
      layers.tables.push_back(&own);
    }
    all.emplace_back(name, layers);
  }
  return all;
}

}  // namespace

size_t count_combinations(const toml::node* matrix, size_t around) {
  constexpr size_t kMostCombinations = 100'000;
  size_t count = around;
  for (const auto& [name, axis] : members_of(matrix)) {
    count *= axis->as_array()->size();
    if (count > kMostCombinations) {
      throw LedgerError(*axis, fmt::format("a matrix, times its row's matrix, has at most {} combinations",
                                           kMostCombinations));
    }
  }
  return count;
}

size_t count_steps(const Ledger& ledger, const toml::table& step, size_t rows) {
  size_t count = 0;
  for (const auto& [fixture, layers] : layers_of(ledger, step))
    count += count_combinations(layers.get("matrix"), rows);
  return count;
}

std::vector<Combination> combinations_of(const toml::node* matrix) {
  std::vector<Combination> combinations(1);
  for (const auto& [name, axis] : members_of(matrix)) {
    const Words values = texts_of(axis);
    std::vector<Combination> longer;
    for (const Combination& start : combinations) {
      for (const std::string& value : values) {
        longer.push_back(start);
        longer.back().variables[name] = {.words = {value}, .is_public = true};
        longer.back().values.push_back(value);
      }
    }
    combinations = std::move(longer);
  }
  return combinations;
}

Words command_of(const toml::node* node, const Scope& scope) {
  if (node == nullptr) return {};
  Words words = at(*node, [&] {
    return scope.words(node->is_string() ? base::split_command(text_of(*node)) : texts_of(node));
  });
  if (words.empty()) throw LedgerError(*node, "the command is empty");
  return words;
}

base::Environment environment_of(const toml::node* table, const Scope& scope) {
  base::Environment environment;
  for (const auto& [name, value] : members_of(table)) {
    if (name.empty() || name.find('=') != std::string::npos)
      throw LedgerError(*value, "'" + name + "' is no name for an environment variable");
    environment[name] = at(*value, [&, node = value] { return scope.text(text_of(*node)); });
    forbid_step_values(*value, {environment[name]});
  }
  return environment;
}

std::string fixed_text(const toml::node& node, const Scope& scope) {
  std::string text = at(node, [&] { return scope.text(text_of(node)); });
  for (const Late late : {Late::kOutput, Late::kCount, Late::kDevice, Late::kBuild})
    forbid(node, {text}, late, "cannot be used here");
  return text;
}

std::string lock_name_of(const toml::node& node, const Scope& scope) {
  std::string name = fixed_text(node, scope);
  if (name.empty() || name.find('/') != std::string::npos || name.starts_with('.')) {
    throw LedgerError(node, "a lock is the name of a file in --lock-dir, with no / and no leading dot");
  }
  return name;
}

Words paths_of(const toml::node* node, const Scope& scope) {
  if (node == nullptr) return {};
  Words paths = at(*node, [&] { return scope.words(texts_of(node)); });
  forbid_step_values(*node, paths);
  return paths;
}

void check_backends(const Ledger& ledger, const Words& names, const toml::node& place) {
  const Words known = ledger.backend_names();
  for (const std::string& name : names) {
    if (std::ranges::count(known, name) > 0) continue;
    throw LedgerError(
        place, fmt::format("there is no backend '{0}'; {1}; a new one is declared as [backend.{0}]", name,
                           base::suggest(name, known)));
  }
}

std::vector<PlannedStep> plan_steps(const Ledger& ledger, const toml::table& step, size_t number,
                                    const std::string& backend, const Scope& scope) {
  std::vector<PlannedStep> steps;
  for (const auto& [fixture, layers] : layers_of(ledger, step)) {
    Variables own;
    for (const toml::node* table : layers.all("vars")) {
      for (auto& [name, variable] : variables_of(table)) own[name] = std::move(variable);
    }
    if (!fixture.empty()) own["fixture"] = Variable::literal(fixture);
    for (const Combination& combination : combinations_of(layers.get("matrix"))) {
      const Scope inner = scope.with(own).with(combination.variables);
      PlannedStep& planned = steps.emplace_back(StepReader(ledger, layers, inner).read(step, backend));
      // A name with a placeholder is used as it is. Any other gains the fixture and the matrix's values.
      const toml::node* name = layers.get("name");
      Words parts;
      if (name != nullptr) parts.push_back(fixed_text(*name, inner));
      if (name == nullptr || parts[0] == text_of(*name)) {
        if (!fixture.empty()) parts.push_back(fixture);
        parts.insert(parts.end(), combination.values.begin(), combination.values.end());
      }
      std::erase(parts, "");
      if (name == nullptr && !parts.empty() && std::holds_alternative<TimingStep>(planned.step.work))
        parts.insert(parts.begin(), "time");
      planned.step.name =
          parts.empty() ? fmt::format("step{}", number) : fmt::to_string(fmt::join(parts, "-"));
    }
  }
  return steps;
}

}  // namespace twinproof::ledger

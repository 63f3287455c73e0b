#include "kernels/parity/gate.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/parallel.h"
#include "kernels/dnn/engines/engines.h"
#include "kit/compare/judge/judge.h"
#include "twinproof/error.h"

namespace twinproof::parity {
namespace {

/// The number of cases that are in memory at once.
constexpr size_t kBatch = 64;

std::optional<std::string> difference(const PreparedCase& prepared, const Sums& expected,
                                      const Sums& actual) {
  if (expected == actual) return std::nullopt;
  const compare::Rules exact;
  compare::Judge judge(exact);
  const auto tensor = [](const Sums& sums) {
    return compare::Tensor::of({sums.data(), ElementType::kInt64, {std::ssize(sums)}});
  };
  const auto describe = [&](int64_t at) {
    const std::vector<std::string> names = prepared.metric->sum_names();
    const size_t sum = at % prepared.sums_per_frame;
    return compare::Mismatch{
        fmt::format("frame {}, {}", at / prepared.sums_per_frame + prepared.metric->needs().history,
                    sum < names.size() ? names[sum] : fmt::format("map word {}", sum - names.size())),
        tensor(expected).show(at), tensor(actual).show(at)};
  };
  judge.judge({.title = "sums",
               .expected = tensor(expected),
               .actual = tensor(actual),
               .bounds = {&exact.tolerance},
               .describe = describe,
               .has_order = false,
               .are_numbers = false});
  return std::move(judge).finish().summary();
}

std::optional<std::string> difference(const GraphCase& one, const TensorFiles& expected,
                                      const TensorFiles& actual) {
  for (const auto& [uid, bytes] : expected) {
    if (bytes == actual.at(uid)) continue;
    const graph::Tensor& tensor = one.graph.tensors.at(uid);
    if (!tensor.type || tensor.is_ragged())
      return fmt::format("{}: byte {} differs", tensor.label(),
                         std::ranges::mismatch(bytes, actual.at(uid)).in1 - bytes.begin());
    const compare::Rules exact;
    const compare::Comparison comparison =
        compare::compare_pair(compare::Tensor::of(tensor.view(bytes.data())),
                              compare::Tensor::of(tensor.view(actual.at(uid).data())), exact);
    return fmt::format("{}: {}", tensor.label(),
                       comparison.passed() ? "a gap or a NaN's bits differ" : comparison.summary());
  }
  return std::nullopt;
}

/// The first problem that `attempt` returns or throws, given the number of the repeat.
template <class Attempt>
std::optional<std::string> first_problem(int repeats, Attempt attempt) {
  for (int repeat = 0; repeat < repeats; ++repeat) {
    std::optional<std::string> problem;
    try {
      problem = attempt(repeat);
    } catch (const Error& error) {
      problem = error.what();
    }
    if (problem) return repeat == 0 ? *problem : fmt::format("only in run {}: {}", repeat + 1, *problem);
  }
  return std::nullopt;
}

std::optional<std::string> problem_with(const PreparedCase& prepared, const Sums& expected,
                                        const Target& backend, int repeats) {
  return first_problem(
      repeats, [&](int repeat) { return difference(prepared, expected, backend.sums(prepared, repeat)); });
}

void record_failure(const video::MetricInfo& info, const Case& first, const Target& backend,
                    const GateSettings& settings, Cell& cell) {
  const Case shrunk = settings.only ? first : shrink(info, first, [&](const Case& simpler) {
    const PreparedCase prepared(info, simpler);
    const auto problem = problem_with(prepared, reference_sums(prepared), backend, settings.repeats);
    if (problem) cell.problem = *problem;
    return problem.has_value();
  });
  cell.replay = fmt::format("twinproof parity --metric {} --backend {} --repeats {} --fixture {}", info.name,
                            backend.name(), settings.repeats, shrunk.fixture.text());
  if (!shrunk.options.empty()) cell.replay += fmt::format(" --options {}", fmt::join(shrunk.options, ":"));
}

/// Runs a batch of cases on a backend. Returns the one that is the cell's first failure, if it is among them.
template <class ProblemOf>
std::optional<size_t> try_batch(const Target& backend, size_t count, Cell& cell, ProblemOf problem_of) {
  backend.select();
  std::vector<std::optional<std::string>> problems(count);
  const auto attempt = [&](size_t i) { problems[i] = problem_of(i); };
  if (backend.needs_the_workers()) {
    for (size_t i = 0; i < count; ++i) attempt(i);
  } else {
    base::in_parallel(count, attempt);
  }
  std::optional<size_t> first_failure;
  for (size_t i = 0; i < count; ++i) {
    if (cell.cases++ == 0) cell.verdict = Cell::Verdict::kProven;
    if (!problems[i] || cell.failed_cases++ > 0) continue;
    cell.verdict = Cell::Verdict::kFailed;
    cell.problem = *problems[i];
    first_failure = i;
  }
  return first_failure;
}

}  // namespace

std::vector<Cell> run_gate(const video::MetricInfo& info, const std::vector<Target>& backends,
                           const GateSettings& settings) {
  const std::vector<Case> cases =
      settings.only ? std::vector{*settings.only} : cases_for(info, settings.cases, settings.seed);
  std::vector<Cell> cells(backends.size());
  if (std::ranges::none_of(backends, [](const Target& backend) { return backend.absent().empty(); }))
    return cells;
  bool any_sum = settings.only.has_value();
  for (size_t first = 0; first < cases.size(); first += kBatch) {
    const size_t count = std::min(kBatch, cases.size() - first);
    std::vector<std::unique_ptr<PreparedCase>> batch(count);
    std::vector<Sums> expected(count);
    base::in_parallel(count, [&](size_t i) {
      batch[i] = std::make_unique<PreparedCase>(info, cases[first + i]);
      expected[i] = reference_sums(*batch[i]);
    });
    for (const Sums& sums : expected) any_sum = any_sum || std::ranges::count(sums, 0) < std::ssize(sums);

    for (size_t b = 0; b < backends.size(); ++b) {
      if (!backends[b].absent().empty()) continue;
      const auto turn = settings.take_turn(backends[b]);
      const auto failure = try_batch(backends[b], count, cells[b], [&](size_t i) {
        return problem_with(*batch[i], expected[i], backends[b], settings.repeats);
      });
      if (failure) record_failure(info, cases[first + *failure], backends[b], settings, cells[b]);
    }
  }
  if (!any_sum)
    throw Error(fmt::format("every sum of {} was zero on these cases, which proves nothing; ask for more",
                            info.name));
  return cells;
}

std::vector<Cell> run_gate(std::string_view operation, const std::vector<Target>& backends,
                           const GateSettings& settings) {
  constexpr std::byte kPoison{0xA7};
  const auto can_run = [](const Target& backend) { return backend.absent().empty() && backend.has_double(); };
  std::vector<Cell> cells(backends.size());
  if (std::ranges::none_of(backends, can_run)) return cells;
  const size_t end = settings.only_graph ? *settings.only_graph + size_t{1} : settings.cases;
  for (size_t first = settings.only_graph.value_or(0); first < end; first += kBatch) {
    const size_t count = std::min(kBatch, end - first);
    std::vector<std::optional<GraphCase>> cases(count);
    std::vector<TensorFiles> expected(count);
    base::in_parallel(count, [&](size_t i) {
      expected[i] = cases[i]
                        .emplace(operation, settings.seed, static_cast<int>(first + i))
                        .run(*dnn::reference_engine(), kPoison);
    });
    for (size_t b = 0; b < backends.size(); ++b) {
      if (!can_run(backends[b])) continue;
      const auto turn = settings.take_turn(backends[b]);
      const auto failure = try_batch(backends[b], count, cells[b], [&](size_t i) {
        return first_problem(settings.repeats, [&](int repeat) {
          return difference(*cases[i], expected[i], backends[b].outputs(*cases[i], kPoison, repeat));
        });
      });
      if (!failure) continue;
      cells[b].replay =
          fmt::format("twinproof parity --operation {} --backend {} --repeats {} --seed {} --graph {}",
                      operation, backends[b].name(), settings.repeats, settings.seed, first + *failure);
    }
  }
  return cells;
}

}  // namespace twinproof::parity

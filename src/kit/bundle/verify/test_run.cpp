#include "kit/bundle/verify/test_run.h"

#include <fmt/format.h>

#include <algorithm>

#include "kit/bundle/data/inputs.h"
#include "kit/bundle/rounding/check.h"
#include "kit/bundle/verify/dropout.h"

namespace twinproof::bundle {
namespace {

using report::StepResult;
using report::Verdict;

}  // namespace

TestRun::TestRun(const run::Context& context, Verification& verification, const Test& test,
                 report::EntryResult& result)
    : context_(context), verification_(verification), result_(result) {
  try {
    case_ = load_case(test);
    carry_out();
  } catch (const std::exception& error) {
    result_.verdict = Verdict::kError;
    result_.reason = with_place(test, error);
  }
  turn_.reset();
}

void TestRun::skip(std::string reason) {
  result_.verdict = Verdict::kSkip;
  result_.reason = std::move(reason);
}

void TestRun::conclude(StepResult step) {
  step.verdict = step.problems.empty() ? Verdict::kPass : Verdict::kFail;
  if (result_.verdict != Verdict::kFail) result_.verdict = step.verdict;
  result_.steps.push_back(std::move(step));
}

bool TestRun::is_claimed() const {
  if (verification_.architecture().empty() || verification_.name.empty()) return false;
  auto& claims = verification_.claims[claims_file(case_.test)];
  if (!claims) claims = read_claims(case_.test);
  return claims->contains({case_.test.is_in_sweep() ? case_.test.id : "", verification_.name,
                           verification_.architecture(), "linux"});
}

void TestRun::refused(const std::string& reason) {
  if (!is_claimed()) return skip("unsupported: " + reason);
  conclude({.name = "support claim",
            .is_check = true,
            .problems = {fmt::format("{} claims this graph on {}, and refused it: {}", verification_.name,
                                     verification_.architecture(), reason)}});
}

std::optional<std::string> TestRun::why_left_out() const {
  const devices::Device* device = verification_.device();
  const std::string architecture = verification_.architecture();
  if (const auto reason =
          verification_.grading.skip_of(case_.test.name, device != nullptr ? device->name : ""))
    return "left out by --test-config: " + *reason;
  const Metadata& metadata = case_.metadata;
  if (!metadata.gpu_architecture.empty() && metadata.gpu_architecture != architecture)
    return fmt::format("it is for {}, and the engine runs on {}", metadata.gpu_architecture,
                       device != nullptr ? architecture : "no GPU");
  if (device != nullptr && device->capacity_mib.value_or(metadata.minimum_vram_mb) < metadata.minimum_vram_mb)
    return fmt::format("it needs {} MiB on the device, which has {}", metadata.minimum_vram_mb,
                       *device->capacity_mib);
  if (metadata.expected_rejection) return std::nullopt;
  for (const graph::Tensor* tensor : case_.stored()) {
    if (tensor->is_ragged() && !case_.graph.has_blocks(*tensor))
      return "unsupported: a ragged tensor like " + tensor->label();
  }
  for (const graph::Tensor* output : case_.graph.outputs()) {
    if (!output->is_readable()) return "unsupported: an output of the type " + output->data_type;
  }
  return std::nullopt;
}

/// Throws rather than let a reference stand in for golden data that ought to be there.
bool TestRun::uses_golden_data() const {
  const Oracle oracle = verification_.oracle;
  if (oracle == Oracle::kGpu || oracle == Oracle::kCpu || case_.metadata.expected_rejection ||
      case_.metadata.enforcement_level != "full" || case_.graph.draws_a_mask())
    return false;
  if (case_.data == Case::Data::kGolden) return true;
  if (oracle == Oracle::kGolden) throw Error(case_.missing_data());
  if (case_.data == Case::Data::kNotPulled || case_.has_an_output)
    throw Error(case_.missing_data() + "; or choose a reference with --verification-mode");
  return false;
}

std::vector<LazyEngine*> TestRun::references() const {
  const Oracle oracle = verification_.oracle;
  std::vector<LazyEngine*> engines;
  if (oracle != Oracle::kCpu && verification_.gpu_reference && !case_.metadata.no_gpu_reference)
    engines.push_back(&*verification_.gpu_reference);
  if (oracle != Oracle::kGpu && !case_.metadata.no_cpu_reference)
    engines.push_back(&verification_.cpu_reference);
  return engines;
}

/// Returns why a case without golden data cannot be verified.
std::optional<std::string> TestRun::why_unverifiable() const {
  if (!case_.graph.unsupported.empty()) return "the references do not support " + case_.graph.unsupported;
  if (!references().empty()) return std::nullopt;
  const Metadata& metadata = case_.metadata;
  if (verification_.oracle != Oracle::kAuto) {
    throw Error(fmt::format("its metadata says no_{}_reference; choose another --verification-mode",
                            verification_.oracle == Oracle::kGpu ? "gpu" : "cpu"));
  }
  if (metadata.no_gpu_reference)
    throw Error("its metadata rules out both references, and it has no golden data");
  return "its metadata says no_cpu_reference, and there is no GPU reference";
}

void TestRun::carry_out() {
  if (const auto reason = why_left_out()) return skip(*reason);
  const Metadata& metadata = case_.metadata;
  const bool is_golden = uses_golden_data();
  const bool needs_reference =
      !is_golden && !metadata.expected_rejection && metadata.enforcement_level == "full";
  const auto lack = needs_reference ? why_unverifiable() : std::nullopt;
  const auto no_fill =
      case_.has_every_input || metadata.expected_rejection ? std::nullopt : why_no_fill(case_);
  // A claim can be tried with no oracle.
  if (no_fill || (lack && !is_claimed())) return skip("unverifiable: " + lack.value_or(no_fill.value_or("")));
  require_room(case_.graph);

  const DeviceAccess& access = verification_.access;
  const bool needs_gpu = needs_reference && !lack && references().front() != &verification_.cpu_reference;
  turn_.emplace(
      context_.take_turn(needs_gpu ? access.lock : access.engine_lock(), result_.row, result_.backend));
  if (verification_.command)
    command_ = std::make_unique<CommandEngine>(*verification_.command, case_, context_,
                                               turn_->device ? &*turn_->device : nullptr);
  if (metadata.expected_rejection) return try_rejection();

  call_.inputs =
      case_.has_every_input
          ? read_tensors(case_, case_.free_inputs())
          : seeded_inputs(case_, [&]() -> graph::Engine& { return verification_.cpu_reference.get(); });
  if (is_golden) call_.expected = read_tensors(case_, case_.graph.outputs());
  if (verification_.timing.is_wanted) command_->ask_for_time();
  if (const auto reason = attempt_subject(call_)) return refused(*reason);
  if (lack) return skip("unverifiable: " + *lack);
  if (metadata.enforcement_level != "full")
    return conclude(
        {.name = metadata.enforcement_level, .notes = {"the engine took the graph; no value was compared"}});
  std::vector<double> samples = command_ ? command_->samples() : std::vector<double>();
  judge_outputs();
  if (result_.verdict == Verdict::kPass) time_kernels(std::move(samples));
}

std::optional<std::string> TestRun::attempt(graph::Engine& engine, const std::string& name,
                                            const graph::Graph& graph, const Tensors& inputs,
                                            Tensors& outputs) {
  const graph::Engine::Outcome outcome = run_on(engine, graph, inputs, outputs);
  if (!outcome.refusal.empty()) return outcome.refusal;
  result_.engine_seconds.try_emplace(name, outcome.seconds);
  return std::nullopt;
}

std::optional<std::string> TestRun::attempt_subject(Call& call, int round) {
  call.graph = case_.graph;
  call.actual = poisoned_outputs(call.graph, round);
  return attempt(command_ ? *command_ : verification_.engine->get(), verification_.subject(), call.graph,
                 call.inputs, call.actual);
}

Call TestRun::ask_again(Tensors inputs, int round) {
  for (const graph::Tensor* output : case_.graph.outputs()) inputs.erase(output->uid);  // It is a drawn mask.
  Call call{.inputs = std::move(inputs)};
  if (const auto reason = attempt_subject(call, round))
    throw Error("the engine ran the graph once, and then refused it: " + *reason);
  call.graph = with_given_masks(std::move(call.graph), call.inputs, call.actual);
  return call;
}

void TestRun::try_rejection() {
  call_.inputs = blank_tensors(case_.free_inputs());
  const auto reason = attempt_subject(call_);
  // Our engines say why they refuse, but a command has only the one exit code.
  if (reason && !command_ && case_.graph.invalid.empty()) return skip("unsupported: " + *reason);
  StepResult step{.name = "expected rejection", .is_check = true};
  if (reason) {
    step.notes = {"refused: " + *reason};
  } else {
    step.problems = {"the engine accepted a graph that it must refuse"};
  }
  conclude(std::move(step));
}

graph::Engine* TestRun::consult_references(Tensors& results, std::vector<std::string>& notes) {
  const std::vector<LazyEngine*> engines = references();
  for (LazyEngine* engine : engines) {
    const std::string title = fmt::format(
        "the {} reference ({})", engine == &verification_.cpu_reference ? "CPU" : "GPU", engine->name());
    try {
      results = poisoned_outputs(call_.graph);
      const auto reason = attempt(engine->get(), engine->name(), call_.graph, call_.inputs, results);
      if (!reason) {
        notes.insert(notes.begin(), title + (case_.has_every_input ? " on the input files" : ""));
        return &engine->get();
      }
      notes.push_back(fmt::format("{} refused: {}", title, *reason));
    } catch (const Error& error) {
      notes.push_back(fmt::format("{} failed: {}", title, error.what()));
      if (engine == engines.back()) throw Error(fmt::to_string(fmt::join(notes, "; ")));
    }
  }
  return nullptr;
}

void TestRun::judge_outputs() {
  if (case_.graph.draws_a_mask()) {
    if (std::vector<std::string> faults = faults_of_masks(case_.graph, call_.inputs, call_.actual);
        !faults.empty())
      return conclude({.name = "dropout", .is_check = true, .problems = std::move(faults)});
    call_.graph = with_given_masks(case_.graph, call_.inputs, call_.actual);
  }
  const bool is_golden = !call_.expected.empty();
  StepResult oracle{.name = "oracle"};
  graph::Engine* reference = is_golden ? nullptr : consult_references(call_.expected, oracle.notes);
  if (is_golden) {
    const std::string& source = case_.metadata.reference_source;
    oracle.notes = {"golden data" + (source.empty() ? "" : " (" + source + ")")};
    if (!case_.has_pointer) oracle.notes.emplace_back("it has no pointer, so no hash was checked");
  } else if (reference == nullptr) {
    return skip(fmt::format("unverifiable: {}", fmt::join(oracle.notes, "; ")));
  }
  if (case_.names_absent_data() || case_.data == Case::Data::kIncomplete)
    oracle.notes.push_back(case_.missing_data());

  std::vector<graph::Uid> rounded = verification_.grading.held_to_rounding(case_.test.name, call_.graph);
  Tensors beside_golden;
  if (std::vector<std::string> tried; is_golden && !rounded.empty() && call_.graph.unsupported.empty())
    reference = consult_references(beside_golden, tried);
  if (reference == nullptr && !rounded.empty()) {
    oracle.notes.emplace_back("no reference may compute this graph, so the tolerance decides alone");
    rounded.clear();
  }
  hold_to_tolerances(is_golden, rounded);
  if (!rounded.empty()) hold_to_rounding(*reference, rounded, std::move(beside_golden));
  result_.steps.push_back(std::move(oracle));
}

void TestRun::hold_to_tolerances(bool is_golden, const std::vector<graph::Uid>& rounded) {
  const auto compare = [&] {
    return verification_.grading.judge(case_.test.name, call_.graph, call_.inputs, call_.expected,
                                       call_.actual, is_golden, rounded);
  };
  std::optional<compare::Comparison> comparison = compare();
  for (int round = 1; round < poison_rounds(call_.graph) && comparison && comparison->passed(); ++round) {
    call_.actual = ask_again(call_.inputs, round).actual;
    comparison = compare();
  }
  if (!comparison) return;
  StepResult step{
      .name = "outputs", .is_check = true, .notes = comparison->warnings, .comparison = comparison};
  if (!comparison->passed()) step.problems = {comparison->summary()};
  conclude(std::move(step));
}

void TestRun::hold_to_rounding(graph::Engine& reference, const std::vector<graph::Uid>& rounded,
                               Tensors beside_golden) {
  const auto ask = [&](Tensors inputs) { return ask_again(std::move(inputs)); };
  Call call = call_;
  if (!beside_golden.empty()) call.expected = std::move(beside_golden);
  // After a failure, the probes are left out, and this only says whether rounding would explain it.
  const bool has_failed = result_.verdict == Verdict::kFail;
  StepResult step = RoundingCheck{reference, ask, rounded}.run(call, !has_failed);
  if (!has_failed) {
    call_ = std::move(call);
  } else if (step.problems.empty() && rounded.size() == call.graph.outputs().size()) {
    step.notes = {
        "rounding explains the errors, so the tolerance may be too tight for this graph; see "
        "validator = \"rounding\" in --test-config"};
  }
  conclude(std::move(step));
}

void TestRun::time_kernels(std::vector<double> samples) {
  const EngineTiming& timing = verification_.timing;
  if (!timing.is_wanted || (samples.empty() && !timing.baseline)) return;
  conclude(timing.step(case_, call_.actual, verification_.device(), std::move(samples), [&] {
    command_->ask_for_time();
    ask_again(call_.inputs);
    return command_->samples();
  }));
}

void TestRun::keep_files(const std::filesystem::path& folder) const {
  if (call_.actual.empty()) return;
  write_question(folder, case_, {call_.inputs.begin(), call_.inputs.end()});
  if (result_.verdict != Verdict::kFail || call_.expected.empty()) return;
  write_tensors(folder / "expected", call_.expected);
  write_tensors(folder / "outputs", call_.actual);
}

}  // namespace twinproof::bundle

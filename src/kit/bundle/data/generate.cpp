#include "kit/bundle/data/generate.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/parallel.h"
#include "kit/bundle/data/metadata_edit.h"
#include "kit/bundle/data/provenance.h"
#include "kit/bundle/tree/layout.h"

namespace twinproof::bundle {
namespace fs = std::filesystem;
namespace {

using Fate = Generated::Fate;

/// Returns whether any file changed.
bool write_data(const Case& loaded, const Tensors& tensors) {
  std::vector<fs::path> files;
  std::vector<const Bytes*> contents;
  for (const auto& [uid, bytes] : tensors) {
    files.push_back(loaded.file_of(uid));
    contents.push_back(&bytes);
  }
  base::make_folders(loaded.pointer.parent_path());
  std::vector<uint8_t> is_new(files.size());
  base::in_parallel(files.size(), [&](size_t i) {
    if (holds(files[i], *contents[i])) return;
    is_new[i] = 1;
    write_marked(files[i], *contents[i]);
  });
  dvc::write_pointer(loaded.pointer, files);
  return std::ranges::count(is_new, 1) > 0;
}

class Generator {
 public:
  Generator(Generation& generation, const Listener& listener, const base::Interrupt& interrupt)
      : generation_(generation),
        listener_(listener),
        interrupt_(interrupt),
        turns_(generation.access.locks, scratch_.path(), interrupt_) {
    const devices::Turn turn = take_turn("opening an engine");
    generation.engine.get();
  }

  /// Generates the tests of one file together, so that its metadata is not rewritten for each.
  std::vector<Generated> generate(std::span<const Test> tests) {
    std::vector<Generated> results(tests.size());
    const auto attempt = [&](size_t i, const auto& work) {
      try {
        if (interrupt_.raised()) throw Error("interrupted before it ran");
        work();
      } catch (const std::exception& error) {
        results[i] = {Fate::kFailed, with_place(tests[i], error)};
      }
    };
    std::vector<std::optional<Case>> cases(tests.size());
    std::vector<Case> to_record;
    for (size_t i = 0; i < tests.size(); ++i) {
      attempt(i, [&] {
        Case loaded = read_case(tests[i]);
        if (loaded.metadata.expected_rejection) {
          results[i] = {Fate::kNeedsNone, "an expected rejection has no data"};
          return;
        }
        if (loaded.graph.draws_a_mask()) {
          results[i] = {Fate::kNeedsNone, "each engine draws its own dropout mask, so no data fits them all"};
          return;
        }
        check_can_run(loaded);
        claim_folder(loaded);
        if (recover_record(loaded)) to_record.push_back(loaded);
        cases[i] = std::move(loaded);
      });
    }
    // What was recovered could not be told again from a set that is half replaced.
    if (!to_record.empty()) write_metadata(std::exchange(to_record, {}));

    for (size_t i = 0; i < tests.size(); ++i) {
      if (!interrupt_.raised()) listener_.starting(tests[i].name);
      if (!cases[i]) continue;
      attempt(i, [&] {
        results[i] = generate(*cases[i]);
        to_record.push_back(std::move(*cases[i]));
      });
    }
    if (!to_record.empty()) write_metadata(to_record);
    return results;
  }

 private:
  devices::Turn take_turn(const std::string& purpose) {
    return turns_.work(generation_.access.engine_lock(), {purpose, listener_.waiting});
  }

  void check_can_run(const Case& loaded) const {
    if (!loaded.graph.invalid.empty()) throw Error("the graph is invalid: " + loaded.graph.invalid);
    if (!loaded.graph.unsupported.empty())
      throw Error("the references do not support " + loaded.graph.unsupported);
    const bool is_gpu = generation_.access.has_engine;
    if (is_gpu ? loaded.metadata.no_gpu_reference : loaded.metadata.no_cpu_reference)
      throw Error(
          fmt::format("its metadata says no_{}_reference; choose another --engine", is_gpu ? "gpu" : "cpu"));
    require_room(loaded.graph);
  }

  void claim_folder(Case& loaded) {
    const Test& test = loaded.test;
    if (loaded.pointer.empty()) loaded.pointer = usual_pointer(test);
    if (const auto [other, is_new] = owners_.try_emplace(loaded.file_of(0), test.name); !is_new)
      throw Error(fmt::format("{} already holds the data of {}", loaded.pointer.parent_path().string(),
                              other->second));
  }

  Provenance::Reference engine() {
    return [this]() -> graph::Engine& { return generation_.engine.get(); };
  }

  bool recover_record(Case& loaded) {
    Metadata& metadata = loaded.metadata;
    if (metadata.generator != kGenerator || !metadata.generated_md5.empty()) return false;
    const devices::Turn turn = take_turn(loaded.test.name);
    metadata.generated_md5 = Provenance(loaded).recover_record(engine());
    return !metadata.generated_md5.empty();
  }

  Generated generate(Case& loaded) {
    const graph::Graph& graph = loaded.graph;
    const Provenance provenance(loaded);
    const devices::Turn turn = take_turn(loaded.test.name);
    Provenance::Inputs inputs = provenance.inputs(engine(), generation_.force);
    Tensors outputs = blank_tensors(graph.outputs());
    if (const std::string refusal = run_on(generation_.engine.get(), graph, inputs.tensors, outputs).refusal;
        !refusal.empty())
      throw Error("the engine refused it: " + refusal);

    std::vector<std::string> notes;
    if (!inputs.kept.empty())
      notes.push_back(fmt::format("from its input files for uid {}", fmt::join(inputs.kept, ", ")));
    for (const graph::Tensor* output : graph.outputs()) {
      if (const auto value = first_not_finite(*output, outputs.at(output->uid), true))
        throw Error(fmt::format("{} has {}, which nothing can match; narrow the metadata's inputs",
                                output->label(), *value));
      if (const auto value = first_not_finite(*output, outputs.at(output->uid)))
        notes.push_back(fmt::format("{} has {}, which passes only under allclose_matching_infinities",
                                    output->label(), *value));
    }
    TensorList others;  // hipDNN wants a file for virtual and baked tensors too
    for (const auto& [uid, tensor] : graph.tensors) {
      if (!inputs.tensors.contains(uid) && !outputs.contains(uid)) others.push_back(&tensor);
    }
    Tensors tensors = std::move(outputs);
    tensors.merge(blank_tensors(others));
    if (!generation_.force) provenance.require_ours(tensors);
    tensors.merge(inputs.tensors);

    const bool has_new_file = write_data(loaded, tensors);
    const dvc::Pointer pointer = dvc::Pointer::read(loaded.pointer);
    loaded.metadata.keeps_inputs = !inputs.kept.empty();
    loaded.metadata.generated_md5.clear();
    for (const auto& [uid, bytes] : tensors) {
      if (!inputs.kept.contains(uid))
        loaded.metadata.generated_md5[uid] = pointer.output_at(loaded.file_of(uid)).md5;
    }
    return {has_new_file || pointer.text() != provenance.pointer().text() ? Fate::kWritten : Fate::kUnchanged,
            fmt::to_string(fmt::join(notes, "; "))};
  }

  Generation& generation_;
  const Listener& listener_;
  const base::Interrupt& interrupt_;
  base::TemporaryFolder scratch_;
  devices::Turns turns_;
  std::map<fs::path, std::string> owners_;
};

}  // namespace

void generate(const std::vector<Test>& tests, Generation& generation, const Listener& listener,
              const base::Interrupt& interrupt,
              const std::function<void(const Test&, const Generated&)>& finished) {
  Generator generator(generation, listener, interrupt);
  for (auto first = tests.begin(); first != tests.end();) {
    const auto end =
        std::find_if(first, tests.end(), [&](const Test& test) { return test.file != first->file; });
    for (const Generated& generated : generator.generate({first, end})) finished(*first++, generated);
  }
}

}  // namespace twinproof::bundle

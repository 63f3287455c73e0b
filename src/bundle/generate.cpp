#include "bundle/generate.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "bundle/inputs.h"
#include "bundle/parallel.h"
#include "bundle/placing.h"
#include "bundle/stamp.h"
#include "host/mapped_file.h"
#include "store/pointer.h"

namespace twinproof::bundle {
namespace fs = std::filesystem;
namespace {

using Fate = Generated::Fate;

bool holds(const fs::path& file, const Bytes& bytes) {
  std::error_code absent;
  return fs::file_size(file, absent) == bytes.size() &&
         host::MappedFile::open(file).bytes() ==
             std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size());
}

/// Returns whether anything changed.
bool write_data(const Case& loaded, const Tensors& tensors) {
  const fs::path& file = loaded.pointer;
  // Read first: a pointer that is broken stops this before anything is replaced.
  const store::Pointer before = fs::exists(file) ? store::Pointer::read(file) : store::Pointer(file);
  std::vector<fs::path> files;
  std::vector<const Bytes*> contents;
  for (const auto& [uid, bytes] : tensors) {
    files.push_back(loaded.file_of(uid));
    contents.push_back(&bytes);
  }
  host::make_folders(file.parent_path());
  std::vector<uint8_t> is_new(files.size());
  for_each_index(files.size(), [&](size_t i) {
    is_new[i] = holds(files[i], *contents[i]) ? 0 : 1;
    if (is_new[i] != 0) write_bytes(files[i], *contents[i]);
  });
  store::write_pointer(file, files);
  return std::ranges::count(is_new, 1) > 0 || host::read_file(file) != before.text();
}

class Generator {
 public:
  Generator(Generation& generation, const Listener& listener)
      : generation_(generation),
        listener_(listener),
        turns_(generation.site.locks, scratch_.path(), interrupt_) {
    const host::Turn turn = take_turn("opening an engine");
    generation.engine.get();
  }

  /// The tests of one file, whose metadata is written once.
  std::vector<Generated> generate(std::span<const Test> tests) {
    std::vector<Generated> results;
    std::vector<Case> made;
    for (const Test& test : tests) {
      try {
        if (interrupt_.raised()) throw Error("interrupted before it ran");
        listener_.starting(test.name);
        Case loaded = read_case(test);
        if (loaded.metadata.expected_rejection) {
          results.push_back({Fate::kNeedsNone, "an expected rejection has no data"});
          continue;
        }
        results.push_back(generate(loaded));
        made.push_back(std::move(loaded));
      } catch (const std::exception& error) {
        results.push_back({Fate::kFailed, with_place(test, error)});
      }
    }
    if (!made.empty()) stamp_metadata(made);
    return results;
  }

 private:
  host::Turn take_turn(const std::string& purpose) {
    return turns_.work(generation_.site.engine_lock(), {purpose, listener_.waiting});
  }

  void check_can_run(const Case& loaded) const {
    if (!loaded.graph.invalid.empty()) throw Error("the graph is invalid: " + loaded.graph.invalid);
    if (!loaded.graph.unsupported.empty())
      throw Error("the references do not support " + loaded.graph.unsupported);
    const bool is_gpu = generation_.site.has_engine;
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

  /// Files that we made, or may replace, can have any length: the graph may have changed since.
  void protect_given_data(Case& loaded) const {
    Metadata& metadata = loaded.metadata;
    const auto has_any = [&](const TensorList& tensors) {
      return std::ranges::any_of(
          tensors, [&](const graph::Tensor* tensor) { return fs::exists(loaded.file_of(tensor->uid)); });
    };
    if (metadata.generator != kGenerator) {
      if (!has_any(loaded.graph.outputs())) {
        metadata.keeps_inputs = metadata.keeps_inputs || has_any(loaded.free_inputs());
      } else if (!generation_.force) {
        throw Error("another program made its golden data; give --force to replace that");
      }
    }
    if (!metadata.keeps_inputs) return;
    find_data(loaded);
    if (!loaded.has_every_input)
      throw Error("only some of its input files are there: " + loaded.missing_data());
  }

  Generated generate(Case& loaded) {
    check_can_run(loaded);
    claim_folder(loaded);
    protect_given_data(loaded);
    const graph::Graph& graph = loaded.graph;
    const host::Turn turn = take_turn(loaded.test.name);
    const auto engine = [&]() -> graph::Engine& { return generation_.engine.get(); };
    Tensors tensors = loaded.metadata.keeps_inputs ? read_tensors(loaded, loaded.free_inputs())
                                                   : seeded_inputs(loaded, engine);
    Tensors outputs = blank_tensors(graph.outputs());
    if (const std::string refusal = run_on(engine(), graph, tensors, outputs).refusal; !refusal.empty())
      throw Error("the engine refused it: " + refusal);

    std::vector<std::string> notes;
    if (loaded.metadata.keeps_inputs) notes.emplace_back("from its input files");
    if (loaded.metadata.generator != kGenerator && fs::exists(loaded.pointer))
      notes.emplace_back("its pointer named another program's data, and now names ours");
    for (const graph::Tensor* output : graph.outputs()) {
      if (const auto value = first_not_finite(*output, outputs.at(output->uid), true))
        throw Error(fmt::format("{} has {}, which nothing can match; narrow the metadata's inputs",
                                output->label(), *value));
      if (const auto value = first_not_finite(*output, outputs.at(output->uid)))
        notes.push_back(fmt::format("{} has {}, which passes only under allclose_matching_infinities",
                                    output->label(), *value));
    }
    tensors.merge(outputs);
    TensorList others;  // hipDNN wants a file for virtual and baked tensors too
    for (const auto& [uid, tensor] : graph.tensors) {
      if (!tensors.contains(uid)) others.push_back(&tensor);
    }
    tensors.merge(blank_tensors(others));
    return {write_data(loaded, tensors) ? Fate::kWritten : Fate::kUnchanged,
            fmt::to_string(fmt::join(notes, "; "))};
  }

  Generation& generation_;
  const Listener& listener_;
  host::Interrupt interrupt_;
  host::TemporaryFolder scratch_;
  host::Turns turns_;
  std::map<fs::path, std::string> owners_;
};

}  // namespace

void generate(const std::vector<Test>& tests, Generation& generation, const Listener& listener,
              const std::function<void(const Test&, const Generated&)>& finished) {
  Generator generator(generation, listener);
  for (auto first = tests.begin(); first != tests.end();) {
    const auto end =
        std::find_if(first, tests.end(), [&](const Test& test) { return test.file != first->file; });
    for (const Generated& generated : generator.generate({first, end})) finished(*first++, generated);
  }
}

}  // namespace twinproof::bundle

// A case is a test that has been loaded. It has the graph and the metadata, and says which files are there.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "kit/bundle/tree/metadata.h"
#include "kit/bundle/tree/tree.h"
#include "kit/dvc/format/pointer.h"

namespace twinproof::bundle {

using TensorList = std::vector<const graph::Tensor*>;

struct Case {
  enum class Data : uint8_t {
    kNone,
    kInputs,
    kGolden,
    kNotPulled,   // A pointer names what is missing.
    kIncomplete,  // Some files are missing, and no pointer names them.
  };

  Test test;
  /// A sweep's placeholders are filled in.
  std::shared_ptr<const nlohmann::json> json;
  /// The graph of an expected rejection may be empty but for `invalid`.
  graph::Graph graph;
  Metadata metadata;
  /// The pointer belongs here, and the tensors' files lie beside it. It is empty for a sweep's case without
  /// `golden`.
  std::filesystem::path pointer;

  Data data = Data::kNone;
  bool has_pointer = false;
  bool has_every_input = false;
  bool has_an_output = false;

  /// Returns the inputs whose values come from a file or a fill, and not from the graph itself.
  TensorList free_inputs() const;
  /// Returns the free inputs and the outputs.
  TensorList stored() const;
  std::filesystem::path file_of(graph::Uid uid) const;
  /// Only a single graph has one. A sweep holds its cases' metadata itself.
  std::filesystem::path metadata_file() const;

  /// Returns whether a sweep's case names golden data of which there is neither a pointer nor a file.
  bool names_absent_data() const { return test.is_in_sweep() && !pointer.empty() && data == Data::kNone; }
  /// Describes data that is not whole by its first missing file, that file's hash, and how to get it.
  std::string missing_data() const;
};

/// Returns where a test's pointer belongs, or "" for a sweep's case whose `golden` names no file inside the
/// tree.
std::filesystem::path pointer_of(const Test& test);

/// Returns whether `pointer` has a hash for none of the case's outputs.
bool holds_inputs_alone(const dvc::Pointer& pointer, const Case& loaded);

/// Reads no tensor, and does not look at their files. Throws, naming the file and the case.
Case read_case(const Test& test);

/// Notes which files are there. Throws for one of the wrong length.
void find_data(Case& loaded);

/// Calls `read_case` and `find_data`. It also throws for what no engine could be tried on: an invalid graph
/// that is not meant to be, or golden outputs without metadata.
Case load_case(const Test& test);

/// Returns what `error` says, with the test's place in front unless it starts with a file of that test.
std::string with_place(const Test& test, const std::exception& error);

}  // namespace twinproof::bundle

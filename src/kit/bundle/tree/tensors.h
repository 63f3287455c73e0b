// Tensors are held in memory with the layout of their files.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graph/engine.h"
#include "kit/bundle/tree/case.h"

namespace twinproof::bundle {

using Bytes = std::vector<std::byte>;
using Tensors = std::map<graph::Uid, Bytes>;

/// Throws if the graph's tensors would not fit in this machine's memory. It must be called before anything is
/// allocated. By default we hold one copy, and the engine another.
void require_room(const graph::Graph& graph, int copies = 2);

/// Reads the case's files. If it has a pointer, each must have the hash that the pointer gives.
Tensors read_tensors(const Case& loaded, const TensorList& tensors);

/// Throws unless the file holds `length` bytes.
Bytes read_bytes(const std::filesystem::path& file, size_t length);
void write_bytes(const std::filesystem::path& file, std::span<const std::byte> bytes);
/// Writes each as tensor<uid>.bin, in a folder that is made for them.
void write_tensors(const std::filesystem::path& folder, const Tensors& tensors);
std::string tensor_file_name(graph::Uid uid);

/// Returns the vector of all the elements in a ragged tensor's file of this length.
graph::Tensor as_one_run(const graph::Tensor& ragged, size_t bytes);

/// Returns a tensor of this one's name and shape, without gaps.
graph::Tensor packed_like(const graph::Tensor& tensor, const std::string& data_type, ElementType type);

/// Returns the rows of all batches as a packed tensor of [tokens, heads, width], and its file.
std::pair<graph::Tensor, Bytes> rows_of(graph::Tensor ragged, const graph::Dims& offsets,
                                        std::span<const std::byte> file);

/// Each tensor holds zeros, or the value that the graph gives it.
Tensors blank_tensors(const TensorList& tensors);

/// Returns outputs in which an element that an engine leaves alone shows. Floats hold NaN. No value is wrong
/// for every integer, so those take two rounds, 0 and 1, which differ in every element.
Tensors poisoned_outputs(const graph::Graph& graph, int round = 0);
int poison_rounds(const graph::Graph& graph);

/// Returns a text such as "inf at [0, 3]" if an element is NaN or, unless `infinity_is_fine`, infinite.
std::optional<std::string> first_not_finite(const graph::Tensor& tensor, const Bytes& bytes,
                                            bool infinity_is_fine = false);

/// Returns the values of a ragged tensor's offsets.
graph::Dims offsets_of(const graph::Graph& graph, const graph::Tensor& tensor, const Tensors& inputs);

/// Each ragged output first gets the length that its offsets give it.
graph::Engine::Outcome run_on(graph::Engine& engine, const graph::Graph& graph, const Tensors& inputs,
                              Tensors& outputs);

}  // namespace twinproof::bundle

#include "kit/bundle/tree/tensors.h"

#include <fmt/format.h>

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "base/files.h"
#include "base/machine.h"
#include "base/parallel.h"
#include "graph/contents.h"
#include "kit/compare/core/pair.h"
#include "kit/dvc/format/pointer.h"
#include "numeric/element.h"
#include "twinproof/error.h"

namespace twinproof::bundle {
namespace fs = std::filesystem;
namespace {

std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

bool holds_floats(const graph::Tensor& tensor) {
  return tensor.type && numeric::info_of(*tensor.type).is_float();
}

void check_hash(const dvc::Pointer& pointer, const fs::path& file, const Bytes& bytes) {
  const dvc::Output output = pointer.output_at(file);
  if (output.md5.empty()) {
    throw Error(fmt::format("{} has no hash in {}; run twinproof bundle commit", file.string(),
                            pointer.file().filename().string()));
  }
  dvc::Md5 hash(output.hashing);
  hash.add(as_text(bytes));
  if (const std::string md5 = hash.finish(); md5 != output.md5) {
    throw Error(
        fmt::format("{} has the md5 {}, but {} says {}; pull it again, or commit it if the change is meant",
                    file.string(), md5, pointer.file().filename().string(), output.md5));
  }
}

std::byte poison_of(const graph::Tensor& tensor, int round) {
  if (holds_floats(tensor)) {
    const bool is_minus_zero =
        numeric::info_of(*tensor.type).specials == numeric::ElementInfo::Specials::kMinusZeroIsNan;
    return is_minus_zero ? std::byte{0x80} : std::byte{0xFF};
  }
  if (tensor.type == ElementType::kBool) return static_cast<std::byte>(round);
  return round == 0 ? std::byte{0xA5} : std::byte{0x5A};
}

}  // namespace

void require_room(const graph::Graph& graph, int copies) {
  constexpr double kGibibyte = 1 << 30;
  double bytes = 0;
  for (const auto& [uid, tensor] : graph.tensors) {
    // Strides of 0 keep a file small, but not the work on it.
    bytes += copies * std::max<double>(tensor.file_bytes().value_or(0), tensor.elements());
  }
  const auto memory = static_cast<double>(base::memory_bytes());
  if (bytes > memory) {
    throw Error(fmt::format("its tensors need {:.1f} GiB of memory, and this machine has {:.1f}",
                            bytes / kGibibyte, memory / kGibibyte));
  }
}

Bytes read_bytes(const fs::path& file, size_t length) {
  Bytes bytes(length);
  size_t read = 0;
  dvc::stream_file(file, [&](std::string_view piece) {
    if (read + piece.size() <= length)
      std::ranges::copy(std::as_bytes(std::span(piece)), bytes.data() + read);
    read += piece.size();
  });
  if (read != length) throw Error(fmt::format("{} has {} bytes, not {}", file.string(), read, length));
  return bytes;
}

Tensors read_tensors(const Case& loaded, const TensorList& tensors) {
  const auto pointer = loaded.has_pointer ? std::optional(dvc::Pointer::read(loaded.pointer)) : std::nullopt;
  Tensors read;
  for (const graph::Tensor* tensor : tensors) read[tensor->uid];
  base::in_parallel(tensors.size(), [&](size_t i) {
    const graph::Tensor& tensor = *tensors[i];
    const fs::path file = loaded.file_of(tensor.uid);
    Bytes& bytes = read.at(tensor.uid);
    bytes = read_bytes(file, tensor.fits(fs::file_size(file)) ? fs::file_size(file) : *tensor.file_bytes());
    if (pointer) check_hash(*pointer, file, bytes);
    if (tensor.small_float() != nullptr && !tensor.is_ragged() && bytes.size() != tensor.file_bytes())
      bytes = graph::packed_codes(tensor, bytes);
  });
  return read;
}

std::string tensor_file_name(graph::Uid uid) { return fmt::format("tensor{}.bin", uid); }

void write_bytes(const fs::path& file, std::span<const std::byte> bytes) {
  base::write_file(file, as_text(bytes));
}

void write_tensors(const fs::path& folder, const Tensors& tensors) {
  base::make_folders(folder);
  for (const auto& [uid, bytes] : tensors) write_bytes(folder / tensor_file_name(uid), bytes);
}

graph::Tensor as_one_run(const graph::Tensor& ragged, size_t bytes) {
  const int64_t elements = static_cast<int64_t>(bytes) / numeric::info_of(ragged.type.value()).bytes;
  return {ragged.uid, ragged.name, {elements}, {1}, ragged.data_type, ragged.type};
}

graph::Tensor packed_like(const graph::Tensor& tensor, const std::string& data_type, ElementType type) {
  return {tensor.uid, tensor.name, tensor.dims, graph::packed_strides(tensor.dims), data_type, type};
}

std::pair<graph::Tensor, Bytes> rows_of(graph::Tensor ragged, const graph::Dims& offsets,
                                        std::span<const std::byte> file) {
  const int bytes = numeric::info_of(*ragged.type).bytes;
  Bytes rows;
  const auto add = [&](int64_t offset) {
    rows.insert(rows.end(), &file[offset * bytes], &file[offset * bytes] + bytes);
  };
  const graph::Dims strides = {ragged.strides[graph::kSequenceAxis], ragged.strides[1], ragged.strides[3]};
  int64_t tokens = 0;
  for (const graph::RaggedBlock& block : graph::blocks_of(ragged, offsets, file.size())) {
    graph::for_each_offset({block.rows, ragged.dims[1], ragged.dims[3]}, strides, add, 0, block.start);
    tokens += block.rows;
  }
  ragged.dims = {tokens, ragged.dims[1], ragged.dims[3]};
  return {packed_like(ragged, ragged.data_type, *ragged.type), std::move(rows)};
}

Tensors blank_tensors(const TensorList& tensors) {
  Tensors blank;
  for (const graph::Tensor* tensor : tensors) {
    blank[tensor->uid] = tensor->value && tensor->is_readable()
                             ? graph::file_of(*tensor, [&] { return *tensor->value; })
                             : Bytes(tensor->file_bytes().value_or(0));
  }
  return blank;
}

Tensors poisoned_outputs(const graph::Graph& graph, int round) {
  Tensors outputs;
  for (const graph::Tensor* output : graph.outputs())
    outputs[output->uid].assign(output->file_bytes().value_or(0), poison_of(*output, round));
  return outputs;
}

int poison_rounds(const graph::Graph& graph) {
  return std::ranges::all_of(graph.outputs(),
                             [](const graph::Tensor* output) { return holds_floats(*output); })
             ? 1
             : 2;
}

std::optional<std::string> first_not_finite(const graph::Tensor& tensor, const Bytes& bytes,
                                            bool infinity_is_fine) {
  if (!holds_floats(tensor) || bytes.empty()) return std::nullopt;
  if (tensor.is_ragged()) return first_not_finite(as_one_run(tensor, bytes.size()), bytes, infinity_is_fine);
  const double zero = 0;
  const compare::Tensor values = compare::Tensor::of(tensor.view(bytes.data()));
  const compare::Tensor zeros = compare::Tensor::of({&zero, tensor.dims, graph::Dims(tensor.dims.size(), 0)});
  const std::optional<int64_t> index = compare::Pair(values, zeros, {.absolute = DBL_MAX}, *tensor.type)
                                           .find_rejected([&](const compare::Block& block, int i) {
                                             return !infinity_is_fine || std::isnan(block.expected.at(i));
                                           });
  if (!index) return std::nullopt;
  compare::Shape at;
  compare::coordinates_of(*index, tensor.dims, at);
  return fmt::format("{} at {}", values.show(*index), compare::bracketed(at));
}

graph::Dims offsets_of(const graph::Graph& graph, const graph::Tensor& tensor, const Tensors& inputs) {
  const graph::Tensor& offsets = graph.tensors.at(tensor.offsets.value());
  return graph::wholes_in(offsets, offsets.value ? std::span<const std::byte>() : inputs.at(offsets.uid));
}

graph::Engine::Outcome run_on(graph::Engine& engine, const graph::Graph& graph, const Tensors& inputs,
                              Tensors& outputs) {
  graph::Outputs views;
  for (auto& [uid, bytes] : outputs) {
    if (const graph::Tensor& tensor = graph.tensors.at(uid); tensor.is_ragged() && graph.has_blocks(tensor)) {
      const size_t length = graph::ragged_bytes(tensor, offsets_of(graph, tensor, inputs));
      if (length > base::memory_bytes())
        throw Error("the ragged offsets of " + tensor.label() + " pass this machine's memory");
      bytes.resize(length, bytes.empty() ? std::byte{} : bytes.front());
    }
    views[uid] = bytes;
  }
  return engine.run(graph, {inputs.begin(), inputs.end()}, views);
}

}  // namespace twinproof::bundle

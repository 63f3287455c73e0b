#include "kit/bundle/tree/case.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/json.h"
#include "graph/fields.h"
#include "graph/reader.h"
#include "kit/bundle/tree/sweep.h"
#include "twinproof/error.h"

namespace twinproof::bundle {
namespace fs = std::filesystem;
namespace {

/// A link to nothing would otherwise count as absent, and the test would go on without it.
void refuse_dangling(const fs::path& file) {
  if (fs::is_symlink(file) && !fs::exists(file)) throw Error(file.string() + " is a link to nothing");
}

void read_single(Case& loaded) {
  const Test& test = loaded.test;
  loaded.json = std::make_shared<base::Json>(read_object(test.file));
  const fs::path file = loaded.metadata_file();
  refuse_dangling(file);
  if (!fs::exists(file)) return;
  try {
    loaded.metadata = read_metadata(read_object(file), "");
  } catch (const Error& error) {
    throw Error(with_place({.file = file}, error));
  }
}

void read_from_sweep(Case& loaded) {
  const Test& test = loaded.test;
  const graph::Fields entry(*test.entry, "");
  const std::string place = entry.object("metadata").place();
  loaded.metadata = read_metadata(test.entry->at("metadata"), place);
  loaded.json = std::make_shared<base::Json>(expand_case(*test.graph_template, *test.entry));
  if (entry.has("golden") && loaded.pointer.empty())
    entry.object("golden").fail("path", "must name a pointer's file inside the tree");
}

void check_fills(const Case& loaded) {
  const TensorList inputs = loaded.graph.inputs();
  for (const auto& [uid, fill] : loaded.metadata.inputs) {
    const auto input = std::ranges::find(inputs, uid, &graph::Tensor::uid);
    if (input != inputs.end() && !fill.repeats && std::ssize(fill.values) != (*input)->elements()) {
      throw Error(fmt::format("the metadata gives {} values for the {} elements of uid {}, without repeat",
                              fill.values.size(), (*input)->elements(), uid));
    }
  }
}

bool has_file(const Case& loaded, const graph::Tensor& tensor) {
  const fs::path file = loaded.file_of(tensor.uid);
  std::error_code error;
  const uintmax_t length = fs::file_size(file, error);
  if (error == std::errc::no_such_file_or_directory) {
    if (!loaded.has_pointer) refuse_dangling(file);  // With a pointer, a pull mends a link into a lost cache.
    return false;
  }
  if (error) throw Error(fmt::format("{}: {}", file.string(), error.message()));
  if (!tensor.fits(length)) {
    throw Error(fmt::format("{} has {} bytes, but {} [{}] with strides [{}] takes {}", file.string(), length,
                            tensor.data_type, fmt::join(tensor.dims, ", "), fmt::join(tensor.strides, ", "),
                            *tensor.file_bytes()));
  }
  return true;
}

}  // namespace

TensorList Case::free_inputs() const {
  TensorList tensors = graph.inputs();
  std::erase_if(tensors, [](const graph::Tensor* tensor) { return tensor->value.has_value(); });
  return tensors;
}

TensorList Case::stored() const {
  TensorList tensors = free_inputs();
  std::ranges::copy(graph.outputs(), std::back_inserter(tensors));
  return tensors;
}

fs::path Case::file_of(graph::Uid uid) const {
  return fs::path(pointer).replace_filename(
      fmt::format("{}tensor{}.bin", test.is_in_sweep() ? "" : test.id + ".", uid));
}

fs::path Case::metadata_file() const { return fs::path(test.file).replace_filename(test.id + ".meta.json"); }

std::string Case::missing_data() const {
  if (pointer.empty() || (data == Data::kNone && !test.is_in_sweep())) return "it has no golden data";
  for (const graph::Tensor* tensor : stored()) {
    const fs::path file = file_of(tensor->uid);
    if (fs::exists(file)) continue;
    if (data != Data::kNotPulled)
      return fmt::format("its golden data lacks {}, which no pointer names", file.string());
    const std::string md5 = dvc::Pointer::read(pointer).output_at(file).md5;
    return fmt::format("its golden data is not pulled: {}{} is missing; run twinproof bundle pull",
                       file.string(), md5.empty() ? "" : " (md5 " + md5 + ")");
  }
  return "";
}

std::string with_place(const Test& test, const std::exception& error) {
  const std::string_view text = error.what();
  const bool has_place =
      text.starts_with(test.place() + ":") ||
      (!test.is_in_sweep() && text.starts_with(fs::path(test.file).replace_extension().native() + "."));
  return has_place ? std::string(text) : fmt::format("{}: {}", test.place(), text);
}

fs::path pointer_of(const Test& test) {
  if (!test.is_in_sweep()) return fs::path(test.file).replace_filename(test.id + ".tensors.dvc");
  const auto golden = test.entry->find("golden");
  if (golden == test.entry->end() || !golden->contains("path") || !golden->at("path").is_string()) return {};
  const fs::path file = (test.file.parent_path() / golden->at("path").get<std::string>()).lexically_normal();
  const fs::path inside = file.lexically_relative(test.root);
  return !file.has_filename() || inside.empty() || *inside.begin() == ".." ? fs::path() : file;
}

bool holds_inputs_alone(const dvc::Pointer& pointer, const Case& loaded) {
  return std::ranges::all_of(loaded.graph.outputs(), [&](const graph::Tensor* output) {
    return pointer.output_at(loaded.file_of(output->uid)).md5.empty();
  });
}

Case read_case(const Test& test) try {
  Case loaded{.test = test, .pointer = pointer_of(test)};
  refuse_dangling(loaded.pointer);
  test.is_in_sweep() ? read_from_sweep(loaded) : read_single(loaded);
  try {
    loaded.graph = graph::read_graph(*loaded.json);
  } catch (const Error& error) {
    if (!loaded.metadata.expected_rejection) throw;
    loaded.graph.invalid = error.what();
    return loaded;
  }
  check_fills(loaded);
  return loaded;
} catch (const std::runtime_error& error) {
  throw Error(with_place(test, error));
}

void find_data(Case& loaded) {
  if (loaded.pointer.empty()) return;
  loaded.has_pointer = fs::exists(loaded.pointer);
  const TensorList inputs = loaded.free_inputs();
  const TensorList outputs = loaded.graph.outputs();
  const auto is_there = [&](const graph::Tensor* tensor) { return has_file(loaded, *tensor); };
  const auto inputs_there = std::ranges::count_if(inputs, is_there);
  const auto outputs_there = std::ranges::count_if(outputs, is_there);
  loaded.has_every_input = inputs_there == std::ssize(inputs);
  loaded.has_an_output = outputs_there > 0;
  if (loaded.has_every_input && loaded.has_an_output && outputs_there == std::ssize(outputs)) {
    loaded.data = Case::Data::kGolden;
  } else if (loaded.has_pointer &&
             !(loaded.has_every_input && holds_inputs_alone(dvc::Pointer::read(loaded.pointer), loaded))) {
    loaded.data = Case::Data::kNotPulled;
  } else if (inputs_there + outputs_there > 0) {
    loaded.data =
        loaded.has_every_input && !loaded.has_an_output ? Case::Data::kInputs : Case::Data::kIncomplete;
  }
}

Case load_case(const Test& test) try {
  Case loaded = read_case(test);
  if (!loaded.graph.invalid.empty() && !loaded.metadata.expected_rejection)
    throw Error("the graph is invalid: " + loaded.graph.invalid);
  find_data(loaded);
  if (loaded.has_an_output && !test.is_in_sweep() && !fs::exists(loaded.metadata_file()))
    throw Error(fmt::format("it has golden outputs, but no {}", loaded.metadata_file().filename().string()));
  return loaded;
} catch (const std::runtime_error& error) {
  throw Error(with_place(test, error));
}

}  // namespace twinproof::bundle

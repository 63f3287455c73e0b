#include "kit/bundle/tree/layout.h"

#include <algorithm>

#include "base/text.h"
#include "kit/bundle/tree/claims.h"
#include "twinproof/error.h"

namespace twinproof::bundle {
namespace fs = std::filesystem;
namespace {

/// Returns a name such as "ConvolutionFwdPointwise".
std::string operation_folder(const graph::Graph& graph) {
  std::string name;
  for (const graph::Node& node : graph.nodes) {
    if (const std::string type = node.short_type(); !name.ends_with(type)) name += type;
  }
  return as_name(name);
}

/// Returns the letters of the axes, from the largest stride down.
std::string layout_folder(const graph::Tensor& tensor, bool is_attention) {
  constexpr std::array<std::string_view, 6> kAxes = {"", "n", "nc", "ncl", "nchw", "ncdhw"};
  const size_t rank = tensor.dims.size();
  if (rank >= kAxes.size()) return "rank" + std::to_string(rank);
  const std::string_view axes = is_attention && rank == 4 ? "bhsd" : kAxes[rank];
  std::string layout(axes);
  std::ranges::stable_sort(layout, std::greater(),
                           [&](char axis) { return tensor.strides[axes.find(axis)]; });
  return layout;
}

std::string type_folder(const std::string& type) {
  if (type.starts_with("fp8")) return "fp8";
  const std::map<std::string, std::string> names = {
      {"double", "fp64"}, {"float", "fp32"}, {"half", "fp16"}, {"bfloat16", "bfp16"}};
  return names.contains(type) ? names.at(type) : as_name(type);
}

/// Returns the first node's x, q, a or in_0, or else the largest input.
const graph::Tensor& main_input(const graph::Graph& graph) {
  const TensorList inputs = graph.inputs();
  if (inputs.empty())
    throw Error("its graph has no input to name a folder after; give --to the whole folder");
  for (const char* port : {"x", "q", "a", "in_0"}) {
    if (graph.nodes[0].inputs.contains(port)) return graph.tensors.at(graph.nodes[0].inputs.at(port));
  }
  return *std::ranges::max(inputs, {}, &graph::Tensor::elements);
}

bool names_the_operation(const std::string& folder, const graph::Graph& graph) {
  const std::string nodes = operation_folder(graph);
  const auto is_backward = [](const std::string& name) {
    return std::ranges::any_of(std::array{"*Bwd*", "*Backward*", "*Wrw*", "*Dgrad*", "*Wgrad*"},
                               [&](const char* glob) { return base::matches_glob(glob, name); });
  };
  const bool has_direction = is_backward(nodes)
                                 ? is_backward(folder) || folder.find("Fwd") == std::string::npos
                                 : !is_backward(folder);
  for (const char* family :
       {"Batchnorm", "Convolution", "Layernorm", "Matmul", "Reduction", "Resample", "RMSNorm", "Sdpa"}) {
    if (folder.starts_with(family)) return nodes.find(family) != std::string::npos && has_direction;
  }
  return true;
}

/// An axis of one element may have any stride.
bool names_the_layout(const std::string& folder, const graph::Tensor& tensor) {
  const std::map<std::string, std::string> axes = {{"ncl", "ncl"},   {"nlc", "ncl"},     {"nchw", "nchw"},
                                                   {"nhwc", "nchw"}, {"ncdhw", "ncdhw"}, {"ndhwc", "ncdhw"},
                                                   {"bhsd", "bhsd"}, {"bshd", "bhsd"}};
  if (!axes.contains(folder)) return true;
  if (folder.size() != tensor.dims.size()) return false;
  graph::Dims strides;
  for (const char letter : folder) {
    if (const size_t axis = axes.at(folder).find(letter); tensor.dims[axis] > 1)
      strides.push_back(tensor.strides[axis]);
  }
  return std::ranges::is_sorted(strides, std::greater());
}

bool names_the_type(const std::string& folder, const graph::Tensor& tensor) {
  const std::set<std::string> types = {"fp64", "fp32", "fp16", "bfp16", "bf16", "fp8", "int8"};
  return !types.contains(folder) || (folder == "bf16" ? "bfp16" : folder) == type_folder(tensor.data_type);
}

}  // namespace

std::vector<std::string> misleading_folders(const Case& loaded) {
  const TensorList inputs = loaded.free_inputs();
  if (inputs.empty() || loaded.metadata.expected_rejection) return {};
  const fs::path path = loaded.test.file.parent_path().lexically_relative(loaded.test.root);
  const std::vector<std::string> folders(path.begin(), path.end());
  const graph::Tensor& input = main_input(loaded.graph);
  std::vector<std::string> findings;
  const auto find = [&](size_t i, const std::string& actual) {
    findings.push_back("it lies under " + folders[i] + "/, but " + actual);
  };
  if (folders.size() > 2 && !names_the_operation(folders[1], loaded.graph))
    find(1, "its nodes are " + operation_folder(loaded.graph));
  if (folders.size() < 5) return findings;
  if (!names_the_layout(folders[2], input))
    find(2, input.label() + " is laid out as " + layout_folder(input, folders[2].starts_with('b')));
  if (!names_the_type(folders[3], input)) find(3, input.label() + " is " + input.data_type);
  return findings;
}

Case place_of(Case loaded, const fs::path& folder) {
  if (loaded.test.is_in_sweep())
    throw Error("--to takes single graphs; copy a sweep's folder into the tree, and add that");
  fs::path place = folder;
  if (std::ranges::count(kTiers, folder.filename().native()) > 0) {
    const graph::Tensor& input = main_input(loaded.graph);
    const std::string operation = operation_folder(loaded.graph);
    place = place / operation / layout_folder(input, operation.starts_with("Sdpa")) /
            type_folder(input.data_type);
  }
  if (place.filename() != loaded.test.id) place /= loaded.test.id;
  loaded.test.file = place / loaded.test.file.filename();
  loaded.pointer = place / loaded.pointer.filename();
  return loaded;
}

fs::path usual_pointer(const Test& test) {
  return test.file.parent_path() / "golden" / as_name(test.id) / "tensors.dvc";
}

std::vector<fs::path> files_for_git(const Test& test) {
  const fs::path folder = test.file.parent_path();
  if (test.is_in_sweep()) return {claims_file(test), folder / kTemplateFile, test.file};
  return {claims_file(test), folder / (test.id + ".meta.json"), test.file};
}

std::optional<graph::Uid> uid_in(const fs::path& file, const std::string& start) {
  const std::string stem = file.stem();
  const std::string before = start + "tensor";
  if (file.extension() != ".bin" || !stem.starts_with(before)) return std::nullopt;
  const auto uid = base::parse_number<graph::Uid>(stem.substr(before.size()));
  return uid && stem == before + std::to_string(*uid) ? uid : std::nullopt;
}

bool is_tensor_data(const fs::path& file, bool is_beside_pointer) {
  if (file.extension() != ".bin") return false;
  const std::string name = "." + file.stem().string();
  const std::string last = name.substr(name.rfind('.') + 1);
  return is_beside_pointer || (last.starts_with("tensor") && last.size() > 6 &&
                               last.find_first_not_of("-0123456789", 6) == std::string::npos);
}

std::string tensor_prefix(const fs::path& pointer) {
  const std::string& path = pointer.native();
  return path.ends_with("tensors.dvc") ? path.substr(0, path.rfind("s.dvc")) : "";
}

std::map<graph::Uid, fs::path> TensorFinder::files_in(const fs::path& folder, const std::string& start) {
  if (!names_.contains(folder)) {
    std::set<std::string> listed;
    for (const fs::path& file :
         fs::exists(folder) ? fs::directory_iterator(folder) : fs::directory_iterator())
      listed.insert(file.filename());
    names_[folder] = std::move(listed);
  }
  const std::set<std::string>& names = names_.at(folder);
  const std::string before = start + "tensor";
  std::map<graph::Uid, fs::path> files;
  for (auto name = names.lower_bound(before); name != names.end() && name->starts_with(before); ++name) {
    if (const auto uid = uid_in(*name, start)) files[*uid] = folder / *name;
  }
  return files;
}

}  // namespace twinproof::bundle

#include "kit/bundle/data/provenance.h"

#include <fmt/format.h>
#include <sys/xattr.h>

#include <algorithm>
#include <array>

#include "base/hash.h"
#include "base/mapped_file.h"
#include "base/staged_file.h"
#include "kit/bundle/data/inputs.h"
#include "kit/bundle/data/metadata_edit.h"
#include "twinproof/error.h"

namespace twinproof::bundle {
namespace fs = std::filesystem;
namespace {

constexpr const char* kMarkAttribute = "user.twinproof.generated";

std::string_view characters_of(const Bytes& bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// The mark fits neither a file that was edited, nor one that the user moved here from another test.
std::string mark_for(const fs::path& file, std::string_view bytes) {
  return "1 " + base::hash_text(file.native()) + base::hash_text(bytes);
}

bool is_marked(const fs::path& file) {
  std::array<char, 128> mark{};
  const ssize_t length = ::getxattr(file.c_str(), kMarkAttribute, mark.data(), mark.size());
  return length > 0 &&
         std::string_view(mark.data(), length) == mark_for(file, base::MappedFile::open(file).bytes());
}

/// Returns nothing if the engine refuses the graph.
Tensors outputs_from(const Tensors& inputs, const graph::Graph& graph, graph::Engine& engine) {
  Tensors outputs = blank_tensors(graph.outputs());
  if (!run_on(engine, graph, inputs, outputs).refusal.empty()) outputs.clear();
  return outputs;
}

Bytes read_own_input(const fs::path& file, const graph::Tensor& tensor) {
  const size_t length = fs::file_size(file);
  if (!tensor.is_ragged() && length != tensor.file_bytes().value_or(length)) {
    throw Error(
        fmt::format("{} has {} bytes, but its tensor takes {}; generate did not write it, so replace or "
                    "delete it yourself",
                    file.string(), length, *tensor.file_bytes()));
  }
  return read_bytes(file, length);
}

}  // namespace

bool holds(const fs::path& file, const Bytes& bytes) {
  std::error_code absent;
  return fs::file_size(file, absent) == bytes.size() &&
         base::MappedFile::open(file).bytes() == characters_of(bytes);
}

void write_marked(const fs::path& file, const Bytes& bytes) {
  base::StagedFile staged(file.parent_path(), 0666);
  staged.write(characters_of(bytes));
  const std::string mark = mark_for(file, characters_of(bytes));
  // If this fails, we only refuse to replace more files.
  ::fsetxattr(staged.descriptor().get(), kMarkAttribute, mark.data(), mark.size(), 0);
  staged.land(file);
}

Provenance::Provenance(const Case& loaded)
    : case_(loaded),
      pointer_(fs::exists(loaded.pointer) ? dvc::Pointer::read(loaded.pointer)
                                          : dvc::Pointer(loaded.pointer)) {}

std::string Provenance::named_hash(graph::Uid uid) const {
  return pointer_.output_at(case_.file_of(uid)).md5;
}

bool Provenance::is_recorded(graph::Uid uid, const std::string& md5) const {
  const auto found = case_.metadata.generated_md5.find(uid);
  return found != case_.metadata.generated_md5.end() && found->second == md5;
}

bool Provenance::file_is_ours(graph::Uid uid, const Bytes& made) const {
  const fs::path file = case_.file_of(uid);
  return !fs::exists(file) || holds(file, made) || is_marked(file) ||
         is_recorded(uid, dvc::md5_of_file(file));
}

bool Provenance::hash_is_ours(graph::Uid uid, const Bytes& made) const {
  const std::string md5 = named_hash(uid);
  const fs::path file = case_.file_of(uid);
  return md5.empty() || is_recorded(uid, md5) || md5 == dvc::md5_of(characters_of(made)) ||
         (is_marked(file) && md5 == dvc::md5_of_file(file));
}

Provenance::Inputs Provenance::inputs(const Reference& reference, bool force) const {
  const Metadata& metadata = case_.metadata;
  const TensorList wanted = case_.free_inputs();
  const auto has_record = [&](const graph::Tensor* input) {
    return metadata.generated_md5.contains(input->uid);
  };
  // We set the key only beside an input that has no record, so here the user set it, to keep them all.
  const bool keeps_all = std::ranges::all_of(wanted, has_record);
  const auto is_kept = [&](const graph::Tensor* input) {
    return metadata.keeps_inputs && (keeps_all || !has_record(input));
  };
  Tensors seeded = std::ranges::all_of(wanted, is_kept) ? Tensors() : seeded_inputs(case_, reference);

  Tensors own;
  fs::path not_pulled;
  fs::path missing;
  for (const graph::Tensor* input : wanted) {
    const graph::Uid uid = input->uid;
    const fs::path file = case_.file_of(uid);
    const bool is_named = !named_hash(uid).empty();
    if (fs::exists(file) && (is_kept(input) || !file_is_ours(uid, seeded.at(uid)))) {
      own[uid] = read_own_input(file, *input);
    } else if (is_kept(input) ? is_named : !hash_is_ours(uid, seeded.at(uid))) {
      not_pulled = file;
    } else if (is_kept(input) || !(is_named || has_record(input) || fs::exists(file))) {
      missing = file;
    }
  }

  const bool has_own = metadata.keeps_inputs || !own.empty();
  if (!not_pulled.empty() &&
      (has_own || metadata.generator == kGenerator || holds_inputs_alone(pointer_, case_))) {
    throw Error(
        fmt::format("its pointer names a {} that generate did not write, and that is not pulled; run "
                    "twinproof bundle pull, or "
                    "for an input from the seed delete the pointer{}",
                    not_pulled.filename().string(), metadata.keeps_inputs ? " and keep_input_files" : ""));
  }
  if (!not_pulled.empty() && !force) {
    throw Error(
        "another program made its golden data, which is not pulled; --force replaces the outputs, and the "
        "inputs too unless you pull them first");
  }
  if (has_own && !missing.empty())
    throw Error(fmt::format("only some of its input files are there: {} is missing", missing.string()));

  Inputs chosen;
  for (const auto& [uid, bytes] : own) chosen.kept.insert(uid);
  chosen.tensors = own.empty() ? std::move(seeded) : seeded_inputs(case_, reference, std::move(own));
  return chosen;
}

void Provenance::require_ours(const Tensors& made) const {
  const auto refuse = [](const fs::path& file, const char* what) {
    throw Error(fmt::format(
        "another program made its golden data: generate did not write {}{}; give --force to replace "
        "that, which keeps the input files",
        what, file.filename().string()));
  };
  for (const auto& [uid, bytes] : made) {
    if (!file_is_ours(uid, bytes)) refuse(case_.file_of(uid), "");
    if (!hash_is_ours(uid, bytes)) refuse(case_.file_of(uid), "what its pointer names as ");
  }
  // The pointer is about to lose every output that is not one of the graph's tensors.
  std::set<fs::path> ours;
  for (const auto& [uid, tensor] : case_.graph.tensors) ours.insert(case_.file_of(uid));
  for (const auto& [uid, md5] : case_.metadata.generated_md5) {
    if (named_hash(uid) == md5) ours.insert(case_.file_of(uid));
  }
  for (const dvc::Output& output : pointer_.outputs()) {
    if (!output.md5.empty() && !ours.contains(pointer_.location(output)))
      refuse(output.path, "what its pointer names as ");
  }
}

/// The files must be as the pointer names them, so that they are as we left them or else in the cache. They
/// are ours if our engine gives these very outputs for these inputs, or if the graph has since outgrown them.
bool Provenance::is_pointers_set_ours(const Reference& reference) const {
  for (const dvc::Output& output : pointer_.outputs()) {
    const fs::path file = pointer_.location(output);
    if (!fs::is_regular_file(file) || dvc::md5_of_file(file) != output.md5) return false;
  }
  const TensorList stored = case_.stored();
  const auto is_named = [&](const graph::Tensor* tensor) { return !named_hash(tensor->uid).empty(); };
  if (std::ranges::any_of(stored, [&](const graph::Tensor* tensor) {
        return is_named(tensor) && !tensor->fits(fs::file_size(case_.file_of(tensor->uid)));
      }))
    return true;
  if (!std::ranges::all_of(stored, is_named)) return false;
  const Tensors outputs = outputs_from(read_tensors(case_, case_.free_inputs()), case_.graph, reference());
  return !outputs.empty() && std::ranges::all_of(outputs, [&](const auto& output) {
    return holds(case_.file_of(output.first), output.second);
  });
}

std::map<graph::Uid, std::string> Provenance::recover_record(const Reference& reference) const {
  std::map<graph::Uid, std::string> record;
  if (case_.metadata.keeps_inputs) return record;
  const Tensors seeded = seeded_inputs(case_, reference);
  if (std::ranges::all_of(seeded, [&](const auto& input) { return file_is_ours(input.first, input.second); }))
    return record;
  if (is_pointers_set_ours(reference)) {
    for (const auto& [uid, tensor] : case_.graph.tensors) {
      if (const std::string md5 = named_hash(uid); !md5.empty()) record[uid] = md5;
    }
    return record;
  }
  for (const auto& [uid, bytes] : outputs_from(seeded, case_.graph, reference())) {
    if (holds(case_.file_of(uid), bytes)) record[uid] = dvc::md5_of(characters_of(bytes));
  }
  return record;
}

}  // namespace twinproof::bundle

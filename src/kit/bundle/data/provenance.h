// Provenance says which of a test's data `generate` wrote, and so may replace. Bytes are ours if the metadata
// records their hash, or if they are what we would write now. The second rule lets a run that was cut short
// be repeated, since the record is written last. Git may swap the record for another commit's and leave the
// files, so each file also carries a mark of its own, where the file system has extended attributes.
#pragma once

#include <functional>
#include <set>

#include "kit/bundle/tree/tensors.h"

namespace twinproof::bundle {

/// Returns whether `file` is there with just these bytes.
bool holds(const std::filesystem::path& file, const Bytes& bytes);

/// Replaces the name, and never writes through it, since it may be a link into a cache.
void write_marked(const std::filesystem::path& file, const Bytes& bytes);

class Provenance {
 public:
  using Reference = std::function<graph::Engine&()>;

  /// `loaded` must outlive this. Throws if its pointer is broken.
  explicit Provenance(const Case& loaded);

  const dvc::Pointer& pointer() const { return pointer_; }

  struct Inputs {
    Tensors tensors;
    /// These inputs are the user's files. The others follow the seed.
    std::set<graph::Uid> kept;
  };

  /// Throws if an input of the user's is missing, not pulled or of the wrong length. `force` gives up the
  /// inputs of another program's golden data, but only if none of them is here.
  Inputs inputs(const Reference& reference, bool force) const;

  /// Throws if writing `made`, which is all but the free inputs, would replace a file or a hash that is not
  /// ours.
  void require_ours(const Tensors& made) const;

  /// Returns the hashes of the data that can be shown to be ours, although the seed, the graph or an input
  /// has changed since. It serves metadata that names us as its generator but has no record.
  std::map<graph::Uid, std::string> recover_record(const Reference& reference) const;

 private:
  std::string named_hash(graph::Uid uid) const;
  bool is_recorded(graph::Uid uid, const std::string& md5) const;
  /// Both return true if there is no such file, or no such hash.
  bool file_is_ours(graph::Uid uid, const Bytes& made) const;
  bool hash_is_ours(graph::Uid uid, const Bytes& made) const;
  bool is_pointers_set_ours(const Reference& reference) const;

  const Case& case_;
  dvc::Pointer pointer_;
};

}  // namespace twinproof::bundle

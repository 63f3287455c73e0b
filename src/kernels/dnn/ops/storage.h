#pragma once

#include "graph/contents.h"
#include "kernels/dnn/ops/operations.h"

namespace twinproof::dnn {

/// Moves values between arrays and tensors. Between nodes, every tensor is kept in its own type, as hipDNN
/// keeps it.
class Storage {
 public:
  Storage(const graph::Graph& graph, const Files& files, Program& program)
      : graph_(graph), files_(files), program_(program) {}

  Array load(const graph::Tensor& tensor) const;
  void store(const graph::Tensor& tensor, const Array& result);

  /// Reads an input on the host. Of a seed, which may be any number, it gives the bits of a double.
  Dims wholes(const graph::Tensor& tensor, bool is_seed = false) const;
  std::vector<graph::RaggedBlock> blocks(const graph::Tensor& tensor) const;

 private:
  /// Calls `move` with each part of `values` that the file has, its offset in the file, and the walk.
  void for_each_part(const graph::Tensor& tensor, const Array& values,
                     const std::function<void(const Array&, int64_t, const Walk<2>&)>& move) const;
  void check_exactness(const graph::Tensor& tensor, const Array& values) const;

  const graph::Graph& graph_;
  const Files& files_;
  Program& program_;
  std::map<graph::Uid, std::byte*> written_;
  std::vector<Array> virtuals_;
};

}  // namespace twinproof::dnn

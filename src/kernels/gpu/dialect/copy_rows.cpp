// Each thread moves 16 bytes of a row: in one load where the source is aligned, and never past the row's end.
#include "kernels/gpu/copy_rows.h"

#include "kernels/gpu/dialect/dialect.h"
#include "twinproof/error.h"

namespace twinproof::gpu {
namespace {

struct RowCopyKernel {
  static constexpr int kThreads = 256;
  struct Shared {};

  RowCopy copy;

  TP_HOST_DEVICE int loads_per_row() const { return (copy.row_bytes + kAlignment - 1) / kAlignment; }

  TP_DEVICE void operator()(Group& group, Shared& /*shared*/) const {
    const int load = group.index() * kThreads + group.thread();
    const int y = load / loads_per_row();
    const int x = load % loads_per_row() * kAlignment;
    if (y >= copy.rows) return;
    const std::byte* from = copy.from + y * copy.from_pitch + x;
    const int left = copy.row_bytes - x;
    Words words{};
    if (left >= kAlignment && reinterpret_cast<uintptr_t>(from) % kAlignment == 0) {
      words = load_words(from);
    } else {
      TP_UNROLL
      for (int i = 0; i < kAlignment; ++i) {
        if (i < left) words[i / 4] |= static_cast<uint32_t>(from[i]) << (i % 4 * 8);
      }
    }
    store_words(copy.to + y * copy.to_pitch + x, words);
    if (((words[0] | words[1] | words[2] | words[3]) & copy.forbidden_bits) != 0) atomic_add(copy.faults, 1U);
  }
};

}  // namespace

void copy_rows(Stream& stream, const RowCopy& copy) {
  if (!stream.reaches(copy.from) ||
      !stream.reaches(copy.from + (copy.rows - 1) * copy.from_pitch + copy.row_bytes - 1))
    throw Error(
        "a plane is not in the memory of the GPU in use; check its address, its pitch and its kind of "
        "memory");
  const RowCopyKernel kernel{copy};
  launch(stream, numeric::ceil_div(kernel.loads_per_row() * copy.rows, RowCopyKernel::kThreads), kernel);
}

}  // namespace twinproof::gpu

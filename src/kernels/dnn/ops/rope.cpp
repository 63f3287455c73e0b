#include "kernels/dnn/ops/operations.h"

namespace twinproof::dnn {

Results lower(const graph::Rope& rope, const Ports& ports) {
  Program& program = ports.program;
  const Array& angles = ports["freqs"];
  const Array sines = map(Mode::kSin, {angles});
  const Array of_halves = map(Mode::kSin, {angles * program.scalar(0.5)});
  const Array cosines = program.scalar(1) - program.scalar(2) * of_halves * of_halves;

  const int64_t half = rope.count / 2;
  const auto part = [&](const Array& array, int64_t first) {
    return array.slice(array.rank() - 1, first, half);
  };
  const Array a = part(ports["x"], rope.first);
  const Array b = part(ports["x"], rope.first + half);
  const Array y = map(Mode::kIdentity, {ports["x"]});
  copy_into(part(y, rope.first), a * part(cosines, 0) - b * part(sines, 0));
  copy_into(part(y, rope.first + half), b * part(cosines, half) + a * part(sines, half));
  return {{"y", y * program.scalar(rope.scale)}};
}

}  // namespace twinproof::dnn

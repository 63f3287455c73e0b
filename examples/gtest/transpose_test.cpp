#include "transpose.h"

#include <twinproof/gtest.h>

using twinproof::AgreesWith;
using twinproof::TensorView;

TEST(Transpose, IsTheInputReadByColumns) {
  const std::vector<float> from = input();
  const std::vector<float> to = transpose_in_tiles(from);
  EXPECT_THAT(TensorView(to.data(), {kColumns, kRows}),
              AgreesWith({from.data(), {kColumns, kRows}, {1, kColumns}}, {}, twinproof::Audit::kOn));
}

TEST(Transpose, RepeatsItselfWithTheCardToItself) {
  TWINPROOF_SKIP_WITHOUT("cuda");
  const auto lock = twinproof::DeviceLock::acquire("cuda");
  const std::vector<float> first = transpose_in_tiles(input());
  EXPECT_THAT(transpose_in_tiles(input()), AgreesWith(first));
}

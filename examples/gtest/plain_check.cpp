// The same without a test framework: exits 0, 1, or 77 on a machine that has no card.
#include <twinproof/compare.h>
#include <twinproof/device.h>

#include <cstdio>

#include "transpose.h"

int main() {
  twinproof::skip_without("cuda");
  const auto lock = twinproof::DeviceLock::acquire("cuda");
  const std::vector<float> from = input();
  const std::vector<float> to = transpose_in_tiles(from);
  const twinproof::Report report = twinproof::compare_tensors({from.data(), {kColumns, kRows}, {1, kColumns}},
                                                              {to.data(), {kColumns, kRows}}, {.ulps = 0});
  std::fputs(report.text().c_str(), stdout);
  return report.passed() ? 0 : 1;
}

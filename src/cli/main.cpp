#include "cli/common/commands.h"
#include "kernels/video/metrics/table.h"

int main(int argc, char** argv) {
  return twinproof::cli::main({argv, static_cast<size_t>(argc)}, twinproof::video::all_metrics());
}

#include <fmt/format.h>

#include "base/files.h"
#include "cli/common/parser.h"
#include "twinproof/error.h"

namespace twinproof::cli {
namespace {

constexpr const char* kStarter =
    R"toml(# A twinproof ledger. `twinproof run` runs it, and `twinproof check` validates it.
version = 1

[vars]  # Each is also a flag, as in: twinproof run --size 5000
size = 1000
# The program takes a backend's name, a size, and the file for its result. Awk stands in for yours, so that this
# ledger runs anywhere. To name your own, write this, where {build} is ./build or the value of --build-dir:
#   program = "{build}/my_program"
program = ["awk", '''BEGIN {{
  n = ARGV[2] + 0;
  for (i = 1; i <= n; i++) sum += 1 / (ARGV[1] == "reference" ? i : n + 1 - i);
  printf "{{\"sum\": %.17g}}", sum > ARGV[3]
}}''']

[[row]]
id = "harmonic-sum"
what = "summing backward on {backend} gives the forward sum, but for rounding"
backends = ["cpu"]  # Add "cuda", "hip" or "sycl", and the twin also runs on that card, under its lock.

[[row.step]]
name = "parity"
reference = "{program} reference {size} {output}"
twin = "{program} {backend} {size} {output}"
format = "json"  # Others are npy, safetensors, pt, csv and raw.
tolerance = { rel = 1e-13 }  # Try "exact" to see a failure.

[[row.step]]
name = "time"
time = "{program} {backend} {n} {output}"
against = "{program} reference {n} {output}"
counts = [1000, 1000000]  # These are the values of {n}. The slope between them leaves out the start-up time.
unit = "term"
)toml";

}  // namespace

int init(Arguments arguments) {
  std::string file = "twinproof.toml";
  Parser parser("init", "Write a starter ledger that runs as it is.", "twinproof init && twinproof run");
  parser.text("LEDGER", "FILE", file, "Default: ./twinproof.toml");
  if (!parser.parse(arguments)) return kFine;
  if (std::filesystem::exists(std::filesystem::symlink_status(file)))
    throw Error(file + " already exists; name another file, or remove it first");
  base::write_file(file, kStarter);
  fmt::print("Wrote {0}. Try: twinproof run {0}\n", file);
  return kFine;
}

}  // namespace twinproof::cli

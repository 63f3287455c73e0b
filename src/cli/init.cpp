#include <fmt/format.h>

#include "cli/parser.h"
#include "host/files.h"
#include "twinproof/error.h"

namespace twinproof::cli {
namespace {

constexpr const char* kStarter =
    R"toml(# A twinproof ledger. `twinproof run` runs it; `twinproof check` validates it.
# As written it compares two awk programs, so that it works anywhere. Put your own commands in their place.
version = 1

[vars]  # each is also a flag: twinproof run --size 5000
size = 1000
forward = 'BEGIN {{ for (i = 1; i <= n; i++) s += 1 / i; printf "{{\"sum\": %.17g}}", s }}'
backward = 'BEGIN {{ for (i = n; i >= 1; i--) s += 1 / i; printf "{{\"sum\": %.17g}}", s }}'

[[row]]
id = "harmonic-sum"
what = "summing backward gives the forward sum, but for rounding"
backends = ["cpu"]  # add "cuda", "hip" or "sycl": {backend} tells your program, which then runs under that card's lock

[[row.step]]
name = "parity"
# Each command prints its result as JSON. One that writes a file is given {output} instead.
reference = "awk -v n={size} {forward}"
twin = "awk -v n={size} {backward}"
tolerance = { rel = 1e-13 }  # try "exact" to see a failure

[[row.step]]
name = "time"
time = "awk -v n={n} {backward}"
against = "awk -v n={n} {forward}"
counts = [1000, 1000000]  # the slope between these two leaves out the start-up time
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
  host::write_file(file, kStarter);
  fmt::print("Wrote {0}. Try: twinproof run {0}\n", file);
  return kFine;
}

}  // namespace twinproof::cli

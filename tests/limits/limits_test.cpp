// A case for each row of docs/limits.md.
#include <fmt/format.h>

#include <tuple>

#include "base/text.h"
#include "support/repository.h"

namespace twinproof::test::limits_test {
namespace {

struct Limit {
  std::string row;
  int64_t most = 0;
  /// Gives the program an input of size $n, with the functions of inputs.sh.
  std::string line;
  /// What it says, with exit 2, beyond the limit.
  std::string refusal;
  /// Where success at the limit would be dear: what it says instead, having got past the limit.
  std::string later;
  std::optional<int64_t> least;
};

/// For `later`, where even getting past the limit would fill the memory.
constexpr const char* kUntried = "untried";

std::vector<Limit> file_limits() {
  return {
      {"A JSON, XML or table file to compare", 1 << 30,
       "echo a > a.csv; truncate -s $n a.csv; compare_with_copy a.csv", "the limit for text is 1073741824",
       "byte 2 is NUL"},
      {"Levels of any JSON", 100, "nested $n 1 > a.json; compare_with_copy a.json", "deeper than 100 levels"},
      {"Axes of a tensor to compare", 32,
       "echo > a.bin; compare_with_copy a.bin --dtype uint8 --shape $(list $n 1)", "at most 32 axes"},
      {"The header of an `npy` file", 8 << 20,
       R"({ printf '\x93NUMPY\2\0'; little_endian $n 4;
            padded $n "{'descr': '|u1', 'fortran_order': False, 'shape': (1,)}"; echo; } > a.npy
          compare_with_copy a.npy)",
       "the limit of 8388608 bytes"},
      {"The header of a `safetensors` file", 100'000'000,
       R"({ little_endian $n 8; padded $n '{"t": {"dtype": "U8", "shape": [1], "data_offsets": [0, 1]}}';
            echo; } > a.safetensors
          compare_with_copy a.safetensors)",
       "the limit of 100000000 bytes"},
      {"Values in the pickle of a `pt` file", 1 << 22, "pt $(repeat $n N) x; compare_with_copy a.pt",
       "more than 4194304 values", "something follows"},
      {"Levels of a `pt` file", 100, "pt $(repeat $n }K1)K1$(repeat $n s) ''; compare_with_copy a.pt",
       "deeper than 100 levels"},
      {"Elements of an expanded tensor in a `pt` file", 1LL << 32,
       "expanded_pt $n; echo [1] > a.json; twinproof compare a.pt a.json", "more than 4294967296 elements",
       kUntried},
      {"Levels of a folder to compare", 32,
       "deepest=$(repeat $n a/); mkdir -p $deepest; echo 1 > $deepest/a.json; compare_with_copy a",
       "deeper than 32 folders"},
      {"Levels of YAML in a `.dvc` pointer", 100,
       R"(printf 'outs: []\nmeta: %s\n' $(nested $n) > a.dvc; status)",
       "a.dvc: line 2: nested deeper than 100"},
      {"A header or `FRAME` line of Y4M", 4096, R"sh(score "$(padded $((n - 1)) 'YUV4MPEG2 W2 H2')" 6)sh",
       "longer than 4096 bytes"},
      {"Pixels along a side of a frame", 1 << 17, R"(score "YUV4MPEG2 W$n H1 C444" $((3 * n)))",
       "a side has 1 to 131072 pixels"},
      {"Pixels of a frame", 1 << 29,
       "echo > a.yuv; twinproof score -r a.yuv -d a.yuv -n -p 420 -b 8 -h 16384 -w $(((n + 16383) / 16384))",
       "a frame at most 536870912", "larger than the file"},
  };
}

std::vector<Limit> ledger_limits() {
  return {
      {"Combinations of a matrix", 100'000,
       R"sh(check "run = 'true {unknown}'
                 matrix.a = [$(seq -s, $n)]")sh",
       "at most 100000 combinations", "unknown placeholder"},
      {"Steps of a ledger", 500'000,
       R"sh(check "run = 'true {unknown}'
                 $(for ((i = n - 1; i > 0; i -= 100000)); do
                     echo "[[row.step]]"; echo "run = 'true'"; echo "matrix.a = [$(seq -s, $((i < 100000 ? i : 100000)))]"
                   done)")sh",
       "at most 500000 steps", "unknown placeholder"},
      {"Levels of variables that use variables", 16,
       R"sh(check "run = 'true {v$n}'" "v1 = 1
                 $(for ((i = 2; i <= n; ++i)); do echo "v$i = '{v$((i - 1))}'"; done)")sh",
       "nested deeper than 16"},
      {"A text with its placeholders filled in", 1 << 20,
       R"sh(check "run = 'true x{a}'" "a = '$(repeat $((n - 1)) x)'")sh", "beyond 1048576 bytes"},
      {"Words of a command or a list", 1 << 16, R"sh(check "run = '$(repeat $n 'x ')'")sh",
       "beyond 65536 words"},
      {"Bytes of a command or a list", 16 << 20,
       R"sh(check "run = '$(repeat 15 '{a} ') $(repeat $((n - (15 << 20))) x)'" "a = '$(repeat $((1 << 20)) x)'")sh",
       "a list grows beyond 16777216 bytes"},
      {"Placeholders in one text or list", 1 << 17,
       R"sh(check "run = 'true x$(repeat $n '{a}')'" "a = ''")sh", "more than 131072 placeholders"},
      {"Parts of a dotted TOML key", 32, R"sh(check "run = 'true' # $(repeat 40 .)
                                                     $(repeat $((n - 1)) '"=".')a = 1")sh",
       "a key has at most 32 parts", "a step has no key"},
      {"Levels of TOML's arrays and inline tables", 256, R"sh(check "run = $(nested $n)")sh",
       "nested value depth of 256", "a list of texts"},
      {"The short count of `counts`", INT32_MAX, R"(check "time = 'true {n}'
                                                         counts = [$n, 'auto']")",
       "counts must be"},
  };
}

std::vector<Limit> graph_limits() {
  return {
      {"Axes of a graph's tensor", 8, "identity $(list $n 1) $(list $n 1); verify", "1 to 8 entries"},
      {"Elements of a graph's tensor", 1LL << 48, "identity $n 1; verify", "has at most 2^48 elements",
       "GiB of memory, and this machine has"},
      {"Elements that its strides span", 1LL << 48, "identity 2 $((n - 1)); verify",
       "spans at most 2^48 elements", "GiB of memory, and this machine has"},
      {"A stride, dilation, padding or pooling window", 1LL << 31, "gradient $n 1; verify",
       "a stride over 2147483648"},
      {"Elements of a padded tensor", 1LL << 48,
       "padded_pixel $((1 << 24)) $(((n + (1 << 24) - 1) >> 24)); verify", "needs a working array", kUntried},
      {"Steps that a graph is broken into", 1 << 20, "gradient $n $n; verify", "more than 1048576 steps",
       kUntried},
  };
}

std::vector<Limit> download_limits() {
  return {
      {"A model that is fetched", 16 << 20,
       "truncate -s $n ../model/vmaf_v0.6.1.json; twinproof models fetch vmaf_v0.6.1 --base-url $server",
       "more than 16777216 bytes", "its SHA-256 is"},
      {"Redirects of a download", 10,
       R"(echo > ../model/vmaf_v0.6.1.json
          twinproof models fetch vmaf_v0.6.1 --base-url $server$(repeat $n /moved))",
       "(10) redirects", "its SHA-256 is"},
  };
}

/// The last word of `row` is a flag of `command` that takes whole numbers.
Limit whole(const std::string& row, int64_t least, int64_t most, const std::string& command,
            const std::string& later = "") {
  const std::string flag = row.substr(row.rfind(' ') + 1);
  return {"`" + row + "`", most, fmt::format("{} {} $n", command, flag), fmt::format("{} to {}", least, most),
          later,           least};
}

Limit number(const std::string& row, const std::string& command) {
  return whole(row, 0, 1'000'000'000, command);
}

std::vector<Limit> flag_limits() {
  return {
      whole("run --reps", 1, 10'000, "list_rows"),
      whole("run --threads", 1, 1024, "list_rows"),
      whole("run --cuda-device", 0, 1023, "list_rows"),
      whole("run --hip-device", 0, 1023, "list_rows"),
      whole("--slurm-jobs", 1, 1'000'000, "list_rows --slurm"),
      number("run --timing-precision", "list_rows"),
      number("run --timing-budget", "list_rows --timing-precision 1"),
      number("--lock-wait", "list_rows"),
      number("bundle verify --timeout", "identity 1 1; verify"),
      whole("--jobs", 1, 256, "status"),
      whole("parity --cases", 1, 1'000'000, "twinproof parity --metric none", "unknown metric"),
      whole("parity --repeats", 1, 1'000'000, "twinproof parity --metric none", "unknown metric"),
      whole("parity --graph", 0, 1'000'000, "twinproof parity --operation none", "unknown operation"),
      whole("parity --seed", 0, INT32_MAX, "twinproof parity --metric none", "unknown metric"),
      whole("fixture --width", 1, 16384, "twinproof fixture a.y4m b.y4m --frames 1 --height 1"),
      whole("fixture --height", 1, 16384, "twinproof fixture a.y4m b.y4m --frames 1 --width 1"),
      whole("fixture --frames", 1, 1'000'000, "twinproof fixture", "two different files"),
      whole("fixture --depth", 8, 16, "twinproof fixture a.y4m b.y4m --frames 1 --width 2 --height 2"),
      whole("fixture --seed", 0, INT32_MAX, "twinproof fixture a.y4m b.y4m --frames 1 --width 2 --height 2"),
      whole("score --threads", 0, 1024, "score_tiny"),
      whole("score --precision", 1, 17, "score_tiny"),
      whole("score --subsample", 0, INT32_MAX, "score_tiny"),
      whole("score --frame_cnt", 0, UINT32_MAX, "twinproof score", "both --reference and --distorted"),
      {"Distorted clips of one `score`", 64, "twinproof score -r absent $(repeat $n '-d absent ')",
       "at most 64 distorted clips", "absent"},
      {"`score --sync`", 3000, "twinproof score --sync=$n", "0 to 3000", "both --reference and --distorted",
       0},
      whole("score --frame_skip_ref", 0, UINT32_MAX, "twinproof score", "both --reference and --distorted"),
      whole("score --frame_skip_dist", 0, UINT32_MAX, "twinproof score", "both --reference and --distorted"),
  };
}

struct Cut {
  std::string row;
  int64_t kept = 0;
  /// Has the program make more than $n of something, and prints how much is left.
  std::string line;
};

std::vector<Cut> cuts() {
  return {
      {"The start of a command's output in `log.txt`", 8 << 20,
       R"(ledger "run = 'head -c $((n + (3 << 20))) /dev/zero'"; twinproof run --out out >&2
          sed '/bytes left out/q' out/R/cpu/log.txt | tr -dc '\0' | wc -c)"},
      {"The end of a log in the reports", 6000,
       R"sh(ledger "run = 'seq $n'"; twinproof run --out out >&2
          tail=$(grep -o '…[^"]*' out/results.json); printf %b "${tail#…}" | wc -c)sh"},
      {"A line that `notes` searches", 1000,
       R"sh(ledger "run = 'echo $(repeat $((n + 1)) @)'
                  notes.all = '@+'"; twinproof run --out out >&2; tr -dc @ < out/summary.tsv | wc -c)sh"},
      {"Faults of a comparison", 20,
       R"sh(echo "{$(seq -s, -f '"k%g": 1' 0 $n)}" > a.json; echo '{}' > b.json
          twinproof compare a.json b.json | grep -c /k)sh"},
      {"Keys that differ, in JSON and HTML", 200,
       R"sh(for v in 1 2; do echo "{$(seq -s, -f "\"k%g\": $v" 0 $n)}" > $v.json; done
          twinproof compare 1.json 2.json --json | grep -o '"key"' | wc -l)sh"},
      {"Lines that `compare` prints about them", 100,
       R"sh(for v in 1 2; do echo "{$(seq -s, -f "\"k%g\": $v" 0 $n)}" > $v.json; done
          twinproof compare 1.json 2.json | sed -n '/more lines/q;p' | wc -l)sh"},
      {"Failed bundle tests that keep their tensors", 30,
       R"(identity 1 1; sweep $((n + 1)); verify --engine-command 'true {outputs}' --device none >&2
          find out -name outputs | wc -l)"},
      {"Bundle tests of a run in which those that pass are listed", 200,
       R"(for count in $n $((n + 1)); do identity 1 1; sweep $count; verify; done | grep -c ' PASS')"},
  };
}

/// Such as "100,000", "2^48", "2^31 − 1" or "8 MiB".
int64_t figure_of(std::string text) {
  std::erase(text, ',');
  size_t digits = 0;
  const int64_t count = std::stoll(text, &digits);
  const std::string rest = text.substr(digits);
  if (count == 2 && rest.starts_with('^'))
    return (int64_t{1} << std::stoi(rest.substr(1))) - (rest.ends_with(" − 1") ? 1 : 0);
  const std::map<std::string, int> shifts = {{"", 0}, {" bytes", 0}, {" MiB", 20}, {" GiB", 30}};
  return count << shifts.at(rest);
}

/// A name, the least if there is one, and the most.
using Row = std::tuple<std::string, std::optional<int64_t>, int64_t>;

std::vector<Row> rows_of_page() {
  std::vector<Row> rows;
  bool is_in_body = false;
  for (const std::string& line : base::split(base::read_file(source_folder() / "docs/limits.md"), '\n')) {
    is_in_body = is_in_body && line.starts_with('|');
    if (is_in_body) {
      const Words cells = base::split(line, '|');
      const std::string name(base::trim(cells.at(1)));
      const std::string range(base::trim(cells.at(2)));
      if (const size_t to = range.find(" to "); to != std::string::npos) {
        rows.emplace_back(name, figure_of(range.substr(0, to)), figure_of(range.substr(to + 4)));
      } else {
        rows.emplace_back(name, std::nullopt, figure_of(range));
      }
    }
    is_in_body = is_in_body || line.starts_with("|---");
  }
  return rows;
}

class Limits : public Repository {
 protected:
  /// In an empty folder.
  Ran with_size(int64_t size, const std::string& line) {
    const std::string folder = fmt::format("case{}", ++cases_);
    fs::create_directory(path(folder));
    environment["n"] = std::to_string(size);
    environment["inputs"] = source_folder() / "tests/limits/inputs.sh";
    return shell(fmt::format("cd {} && . \"$inputs\" || exit 99\n{}", folder, line));
  }

  void expect_held(const std::vector<Limit>& limits) {
    for (const Limit& limit : limits) {
      SCOPED_TRACE(limit.row);
      expect_edge(limit, limit.most, limit.most + 1);
      if (limit.least) expect_edge(limit, *limit.least, *limit.least - 1);
    }
  }

 private:
  void expect_edge(const Limit& limit, int64_t last, int64_t beyond) {
    EXPECT_THAT(with_size(beyond, limit.line), exits(2, {limit.refusal})) << beyond;
    if (limit.later == kUntried) return;
    EXPECT_THAT(with_size(last, limit.line), exits(limit.later.empty() ? 0 : 2, {limit.later})) << last;
  }

  int cases_ = 0;
};

TEST_F(Limits, ThePageHasTheRowsAndTheFiguresOfTheCases) {
  std::vector<Row> cases;
  for (const auto& table :
       {file_limits(), ledger_limits(), graph_limits(), download_limits(), flag_limits()}) {
    for (const Limit& limit : table) cases.emplace_back(limit.row, limit.least, limit.most);
  }
  for (const Cut& cut : cuts()) cases.emplace_back(cut.row, std::nullopt, cut.kept);
  EXPECT_THAT(rows_of_page(), testing::UnorderedElementsAreArray(cases));
}

TEST_F(Limits, OfFiles) { expect_held(file_limits()); }
TEST_F(Limits, OfLedgers) { expect_held(ledger_limits()); }
TEST_F(Limits, OfGraphs) { expect_held(graph_limits()); }
TEST_F(Limits, OfFlags) { expect_held(flag_limits()); }

TEST_F(Limits, OfDownloads) {
  fs::create_directory(path("model"));
  serve("server",
        fmt::format("python3 '{}'", (source_folder() / "tests/stand_ins/model_server.py").string()));
  ASSERT_TRUE(eventually([&] { return lines_in("port.txt") == 1; }));
  environment["server"] = fmt::format("http://127.0.0.1:{}", base::trim(read("port.txt")));
  expect_held(download_limits());
}

TEST_F(Limits, WhereOutputIsCut) {
  for (const Cut& cut : cuts()) {
    const Ran ran = with_size(cut.kept, cut.line);
    EXPECT_EQ(ran.out, fmt::format("{}\n", cut.kept)) << cut.row << "\n" << ran.error;
  }
}

}  // namespace
}  // namespace twinproof::test::limits_test

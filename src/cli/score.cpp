// getopt_long rather than CLI11, since scripts written for vmaf rely on its abbreviations and on -h as
// height.
#include <fmt/format.h>
#include <getopt.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>

#include "cli/commands.h"
#include "host/text.h"
#include "twinproof/error.h"
#include "twinproof/version.h"
#include "video/log.h"
#include "video/simd/tiles.h"

namespace twinproof::cli {
namespace {

constexpr const char* kHelp = R"(Score a distorted clip against its reference. The flags are those of vmaf.

Usage: twinproof score -r REFERENCE -d DISTORTED [OPTIONS]

Input
  -r, --reference PATH      Y4M or raw YUV; - is standard input
  -d, --distorted PATH
  -w, --width N  -h, --height N  -p, --pixel_format 420|422|444  -b, --bitdepth 8|10|12|16
                            The format of raw YUV; all four or none
  --frame_skip_ref N, --frame_skip_dist N    Drop the first N frames of one input
  --frame_cnt N             Stop after N frames
  --loop                    Start the clips again until --frame_cnt is reached, for timing
  --subsample N             Report every Nth frame

What to compute
  -m, --model version=V|path=FILE[:name=N][:disable_clip][:enable_transform][:METRIC.OPTION=VALUE]
                            Default: version=vmaf_v0.6.1, looked up in TWINPROOF_MODEL_PATH
  --feature NAME[=OPTION=VALUE:...]    One more metric: {}
  -n, --no_prediction       No model scores, and no default model

Where
  --backend auto|reference|cpu|cuda    All give the same bits. A named one never falls back
  --threads N               Default: every core
  --cpumask BITS            Forbid instruction sets: 4 SSE4, 8 AVX2, 16 AVX-512; -1 all
  --gpumask BITS            Not 0: forbid the GPU

Output
  -o, --output PATH         The log, as --xml (default), --json, --csv or --sub
  --precision 1..17|max|legacy    Significant digits; max is enough to restore every bit
  --sums                    Add each frame's exact integer sums to a JSON log
  -q, --quiet               No progress
  -v, --version

Example:
  twinproof score -r ref.y4m -d dis.y4m --feature psnr --json -o scores.json
)";

struct Settings {
  video::ScoreRequest request;
  std::optional<int> width, height, depth;
  std::optional<video::Chroma> chroma;
  std::string output;
  video::LogFormat format = video::LogFormat::kXml;
  video::Precision precision;
  uint32_t cpumask = 0;
  bool forbid_gpu = false;
  bool quiet = false;
  bool help = false;
  bool version = false;
};

/// By C's rules for bases, as vmaf reads it.
int64_t integer(const char* text, int64_t most = INT32_MAX) {
  char* end = nullptr;
  const int64_t value = std::strtoll(text, &end, 0);
  if (*text < '0' || *text > '9' || *end != '\0' || value > most) {
    throw Error(fmt::format("needs an integer from 0 to {}, not '{}'", most, text));
  }
  return value;
}

uint32_t mask(const char* text) {
  return std::string_view(text) == "-1" ? UINT32_MAX : static_cast<uint32_t>(integer(text, UINT32_MAX));
}

video::Chroma chroma(const char* text) {
  const auto parsed = video::parse_chroma(text);
  if (!parsed) throw Error(fmt::format("takes 420, 422 or 444, not '{}'", text));
  return *parsed;
}

struct Flag {
  const char* name;
  char letter;
  bool has_value;
  std::function<void(const char*)> apply;
};

std::vector<Flag> flags_of(Settings& s) {
  video::ScoreRequest& request = s.request;
  video::ClipSelection& clips = request.clips;
  using Text = const char*;
  return {
      {"reference", 'r', true, [&](Text v) { clips.paths[0] = v; }},
      {"distorted", 'd', true, [&](Text v) { clips.paths[1] = v; }},
      {"width", 'w', true, [&](Text v) { s.width = integer(v); }},
      {"height", 'h', true, [&](Text v) { s.height = integer(v); }},
      {"pixel_format", 'p', true, [&](Text v) { s.chroma = chroma(v); }},
      {"bitdepth", 'b', true, [&](Text v) { s.depth = integer(v); }},
      {"model", 'm', true, [&](Text v) { request.models.emplace_back(v); }},
      {"feature", 0, true, [&](Text v) { request.features.emplace_back(v); }},
      {"no_prediction", 'n', false, [&](Text) { request.predict = false; }},
      {"output", 'o', true, [&](Text v) { s.output = v; }},
      {"xml", 0, false, [&](Text) { s.format = video::LogFormat::kXml; }},
      {"json", 0, false, [&](Text) { s.format = video::LogFormat::kJson; }},
      {"csv", 0, false, [&](Text) { s.format = video::LogFormat::kCsv; }},
      {"sub", 0, false, [&](Text) { s.format = video::LogFormat::kSub; }},
      {"frame_skip_ref", 0, true, [&](Text v) { clips.skip[0] = integer(v); }},
      {"frame_skip_dist", 0, true, [&](Text v) { clips.skip[1] = integer(v); }},
      {"frame_cnt", 0, true,
       [&](Text v) { clips.count = integer(v) > 0 ? std::optional(integer(v)) : std::nullopt; }},
      {"loop", 0, false, [&](Text) { clips.loop = true; }},
      {"subsample", 0, true, [&](Text v) { request.subsample = std::max<int64_t>(integer(v), 1); }},
      {"threads", 0, true, [&](Text v) { request.threads = static_cast<int>(integer(v, 1024)); }},
      {"cpumask", 'c', true, [&](Text v) { s.cpumask = mask(v); }},
      {"gpumask", 0, true, [&](Text v) { s.forbid_gpu = mask(v) != 0; }},
      {"backend", 0, true, [&](Text v) { request.backend = v; }},
      {"precision", 0, true, [&](Text v) { s.precision = video::Precision(v); }},
      {"sums", 0, false, [&](Text) { request.keep_sums = true; }},
      {"quiet", 'q', false, [&](Text) { s.quiet = true; }},
      {"version", 'v', false, [&](Text) { s.version = true; }},
      {"help", 0, false, [&](Text) { s.help = true; }},
  };
}

void read_flags(Arguments arguments, const std::vector<Flag>& flags) {
  constexpr int kFirstCode = 256;
  std::string letters = "-:";  // report stray words and missing values to us
  std::vector<option> table;
  std::vector<std::string> names;
  for (const Flag& flag : flags) {
    table.push_back({flag.name, flag.has_value ? required_argument : no_argument, nullptr,
                     flag.letter != 0 ? flag.letter : kFirstCode + static_cast<int>(table.size())});
    if (flag.letter != 0) letters += fmt::format("{}{}", flag.letter, flag.has_value ? ":" : "");
    names.push_back(fmt::format("--{}", flag.name));
  }
  table.push_back({});
  const int count = static_cast<int>(arguments.size());
  for (;;) {
    const int at = optind;
    // NOLINTNEXTLINE(concurrency-mt-unsafe): before any thread starts
    const int code = getopt_long(count, arguments.data(), letters.c_str(), table.data(), nullptr);
    if (code == -1) break;
    const std::string word = arguments[at];
    if (code == ':') throw Error(word + " needs a value");
    if (code == 1)
      throw Error(fmt::format("unexpected word '{}'; the inputs are given with -r and -d", word));
    if (code == '?')
      throw Error(fmt::format("unknown or ambiguous flag '{}'; {}", word, host::suggest(word, names)));
    const Flag& flag = flags[std::ranges::find(table, code, &option::val) - table.begin()];
    try {
      flag.apply(optarg);
    } catch (const Error& error) {
      throw Error(fmt::format("--{} {}", flag.name, error.what()));
    }
  }
  if (optind < count) throw Error(fmt::format("unexpected word '{}'", arguments[optind]));
}

/// Checks the flags against one another, and completes the request.
void complete(Settings& s) {
  video::ScoreRequest& request = s.request;
  if (request.clips.paths[0].empty() || request.clips.paths[1].empty()) {
    throw Error("both --reference and --distorted are needed; see twinproof score --help");
  }
  if (s.width && s.height && s.chroma && s.depth) {
    request.clips.raw = video::Format{{*s.width, *s.height}, *s.depth, *s.chroma};
    video::check_limits(*request.clips.raw);
  } else if (s.width || s.height || s.chroma || s.depth) {
    throw Error("raw YUV needs all of --width, --height, --pixel_format and --bitdepth");
  }
  if (request.models.empty() && request.predict) request.models.emplace_back("version=vmaf_v0.6.1");
  if (request.keep_sums && s.format != video::LogFormat::kJson) throw Error("--sums needs --json");
  if (s.forbid_gpu && request.backend == "auto") request.backend = "cpu";
  if (s.forbid_gpu && request.backend != "cpu" && request.backend != "reference") {
    throw Error("--gpumask forbids the GPU, but --backend asks for " + request.backend);
  }
  for (const std::string& input : request.clips.paths) {
    std::error_code ignored;
    if (std::filesystem::equivalent(s.output, input == "-" ? "/dev/stdin" : input, ignored)) {
      throw Error(fmt::format("the output {} is also an input; choose another name", s.output));
    }
  }
}

/// One line on the terminal, rewritten about ten times a second.
class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() {
    if (shown_ != started_) std::fputs("\r\033[K", stderr);
  }

  void show(int64_t done, std::optional<int64_t> most) {
    const Clock::time_point now = Clock::now();
    if (now - shown_ < std::chrono::milliseconds(100)) return;
    shown_ = now;
    const double rate = static_cast<double>(done) / std::chrono::duration<double>(now - started_).count();
    fmt::print(stderr, "\r{}{} {:.2f} FPS\033[K", host::counted(done, "frame"),
               most ? fmt::format(" of {}", *most) : "", rate);
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point started_ = Clock::now();
  Clock::time_point shown_ = started_;
};

video::ScoreResult score_with_progress(video::ScoreRequest request, video::MetricTable metrics, bool shown) {
  Progress progress;
  if (shown) {
    fmt::print(stderr, "VMAF version {}\n", kVersion);
    request.progress = [&](int64_t done, std::optional<int64_t> most) { progress.show(done, most); };
  }
  return video::score(request, metrics);
}

}  // namespace

int score(Arguments arguments, video::MetricTable metrics) {
  Settings s;
  read_flags(arguments, flags_of(s));
  if (s.help) {
    std::vector<std::string_view> names;
    for (const video::MetricInfo& info : metrics) names.push_back(info.name);
    fmt::print(kHelp, fmt::join(names, ", "));
    return kFine;
  }
  if (s.version) {
    fmt::print(stderr, "{}\n", kVersion);
    return kFine;
  }
  complete(s);
  video::forbid_instruction_sets(s.cpumask);
  std::optional<host::AtomicFile> log;
  if (!s.output.empty()) log.emplace(s.output);

  const bool on_terminal = ::isatty(STDERR_FILENO) != 0;
  const video::ScoreResult result = score_with_progress(s.request, metrics, on_terminal && !s.quiet);
  for (const std::string& warning : result.warnings) fmt::print(stderr, "{}\n", warning);
  if (log) {
    video::write_log(result, s.format, s.precision, *log);
    log->commit();
  }
  if (!log || (on_terminal && !s.quiet)) {
    for (const video::ModelMean& model : result.models)
      fmt::print(stderr, "{}: {}\n", model.label, s.precision(model.mean));
  }
  return kFine;
}

}  // namespace twinproof::cli

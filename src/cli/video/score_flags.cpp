// This uses getopt_long and not CLI11, since scripts for vmaf rely on its abbreviations and on -h as height.
#include "cli/video/score_flags.h"

#include <fmt/format.h>
#include <getopt.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "base/text.h"
#include "twinproof/error.h"

namespace twinproof::cli {
namespace {

constexpr const char* kScoreHelp =
    R"(Score a distorted clip against its reference. The flags are those of vmaf.

Usage: twinproof score -r REFERENCE -d DISTORTED [OPTIONS]

Input
  -r, --reference PATH      Y4M, raw YUV or compressed video; - is standard input
  -d, --distorted PATH      May be repeated; -o and --plot are then repeated too, or hold {{}} for each clip's name
  -w, --width N  -h, --height N  -p, --pixel_format 420|422|444  -b, --bitdepth 8|10|12|16
                            The format of raw YUV; all four or none
  --frame_skip_ref N, --frame_skip_dist N    Drop the first N frames of one input
  --frame_cnt N             Stop after N frames
  --loop                    Start the clips again until --frame_cnt is reached, for timing
  --subsample N             Report every Nth frame
  --scale[=FILTER]          Scale a distorted clip of another size to the reference; default: bicubic
  --crop W:H:X:Y            Score only this part of the reference
  --shortest                Stop at the end of the shorter clip; otherwise unequal lengths are an error
  --sync[=N]                Find how many frames, up to N, one clip starts before the other; default: 120
  --tags_ref TAGS, --tags_dist TAGS    What a clip is, whatever it says, such as full,bt601:
                            limited|full, bt601|bt709|bt2020, sdr|pq|hlg
  --as_stored               Ignore colour tags, rotation and timestamps

What to compute
  -m, --model version=V|path=FILE[:name=N][:disable_clip][:enable_transform][:METRIC.OPTION=VALUE]
                            May be repeated. Default: version=vmaf_v0.6.1. See twinproof models --help
  --feature NAME[=OPTION=VALUE:...]    One more metric:{}
  --aom_ctc v1.0..v7.0, --nflx_ctc v1.0    The models and metrics of these common test conditions
  -n, --no_prediction       No model scores, and no default model

Where
  --backend auto|reference|cpu|cuda|hip|sycl
                                       All give the same bits. A named one never falls back
  --device_index N          Which GPU of a named backend, as its runtime numbers them. Default: 0
  --decoder auto|software|gpu    What decodes H.264 and HEVC for the cuda backend; all give the same samples
  --threads N               Default: every core
  --cpumask BITS            Forbid instruction sets: 4 SSE4, 8 AVX2, 16 AVX-512; -1 all
  --gpumask BITS            Not 0: forbid the GPU

Output
  -o, --output PATH         The log, as --xml (default), --json, --csv or --sub
  --plot PATH               A self-contained HTML page: each score over time, and the worst frames
  --precision 1..17|max|legacy    Significant digits; max is enough to restore every bit
  --percentiles P,...       Pool each score at these percentiles too, such as 1,5,50
  --skip-unsupported        Exit 77, not 2, if a metric cannot take the clips' size or depth
  --sums                    Add each frame's exact integer sums to a JSON log
  -q, --quiet               No progress
  -v, --version

Example:
  twinproof score -r ref.y4m -d dis.y4m --feature psnr --json -o scores.json
)";

/// A ScoreDraft adds to the settings the flags that only count together with others.
struct ScoreDraft : ScoreSettings {
  std::optional<int> width, height, depth;
  std::optional<video::Chroma> chroma;
  bool forbid_gpu = false;
};

/// These abbreviations mean one flag to a script, although another of ours starts with them too.
constexpr std::pair<const char*, std::string_view> kKeptAbbreviations[] = {
    {"a", "aom_ctc"}, {"t", "threads"}, {"b", "bitdepth"},      {"d", "distorted"},
    {"h", "height"},  {"he", "height"}, {"n", "no_prediction"}, {"p", "pixel_format"}};

/// Reads an integer by C's rules for bases, as vmaf does.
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

video::Decoding decoding(std::string_view text) {
  if (text != "auto" && text != "software" && text != "gpu")
    throw Error(fmt::format("takes auto, software or gpu, not '{}'", text));
  return text == "auto"  ? video::Decoding::kAuto
         : text == "gpu" ? video::Decoding::kGpu
                         : video::Decoding::kSoftware;
}

const char* not_empty(const char* text) {
  if (*text == '\0') throw Error("needs a value that is not empty");
  return text;
}

const char* tags(const char* text) {
  video::Colour().state(text);
  return text;
}

std::vector<double> percentiles(const char* text) {
  std::vector<double> all;
  for (const std::string& word : base::split(text, ',')) {
    const double percent = base::parse_number<double>(word).value_or(-1);
    if (std::isnan(percent) || percent < 0 || percent > 100)
      throw Error(fmt::format("needs numbers from 0 to 100, not '{}'", word));
    if (std::ranges::count(all, percent) == 0) all.push_back(percent);
  }
  return all;
}

struct Flag {
  const char* name;
  char letter;
  int value;  // It is no_argument, required_argument or optional_argument
  std::function<void(const char*)> apply;
};

std::vector<Flag> flags_of(ScoreDraft& s) {
  constexpr int kSwitch = no_argument;
  constexpr int kValue = required_argument;
  video::ScoreRequest& request = s.request;
  video::ClipSelection& clips = request.clips;
  using Text = const char*;
  return {
      {"reference", 'r', kValue, [&](Text v) { clips.paths[0] = v; }},
      {"distorted", 'd', kValue, [&](Text v) { clips.paths[1] = s.distorted.emplace_back(v); }},
      {"width", 'w', kValue, [&](Text v) { s.width = integer(v); }},
      {"height", 'h', kValue, [&](Text v) { s.height = integer(v); }},
      {"pixel_format", 'p', kValue, [&](Text v) { s.chroma = chroma(v); }},
      {"bitdepth", 'b', kValue, [&](Text v) { s.depth = integer(v); }},
      {"model", 'm', kValue, [&](Text v) { request.models.emplace_back(v); }},
      {"feature", 0, kValue, [&](Text v) { request.features.emplace_back(v); }},
      {"aom_ctc", 0, kValue, [&](Text v) { video::add_aom_ctc(v, request); }},
      {"nflx_ctc", 0, kValue, [&](Text v) { video::add_nflx_ctc(v, request); }},
      {"no_prediction", 'n', kSwitch, [&](Text) { request.predict = false; }},
      {"output", 'o', kValue, [&](Text v) { request.output = s.outputs.emplace_back(v); }},
      {"plot", 0, kValue, [&](Text v) { request.plot = s.plots.emplace_back(not_empty(v)); }},
      {"xml", 0, kSwitch, [&](Text) { request.format = video::LogFormat::kXml; }},
      {"json", 0, kSwitch, [&](Text) { request.format = video::LogFormat::kJson; }},
      {"csv", 0, kSwitch, [&](Text) { request.format = video::LogFormat::kCsv; }},
      {"sub", 0, kSwitch, [&](Text) { request.format = video::LogFormat::kSub; }},
      {"frame_skip_ref", 0, kValue, [&](Text v) { clips.skip[0] = integer(v, UINT32_MAX); }},
      {"frame_skip_dist", 0, kValue, [&](Text v) { clips.skip[1] = integer(v, UINT32_MAX); }},
      {"frame_cnt", 0, kValue,
       [&](Text v) {
         const int64_t count = integer(v, UINT32_MAX);
         clips.count = count > 0 ? std::optional(count) : std::nullopt;
       }},
      {"skip-unsupported", 0, kSwitch, [&](Text) { s.skips_unsupported = true; }},
      {"loop", 0, kSwitch, [&](Text) { clips.loop = true; }},
      {"subsample", 0, kValue, [&](Text v) { request.subsample = std::max<int64_t>(integer(v), 1); }},
      {"scale", 0, optional_argument, [&](Text v) { clips.scale = v != nullptr ? not_empty(v) : "bicubic"; }},
      {"crop", 0, kValue, [&](Text v) { clips.crop = video::parse_crop(v); }},
      {"shortest", 0, kSwitch, [&](Text) { clips.shortest = true; }},
      {"sync", 0, optional_argument,
       [&](Text v) {
         clips.sync = v != nullptr ? integer(v, video::kMostSyncFrames) : video::kUsualSyncFrames;
       }},
      {"tags_ref", 0, kValue, [&](Text v) { clips.tags[0] = tags(v); }},
      {"tags_dist", 0, kValue, [&](Text v) { clips.tags[1] = tags(v); }},
      {"as_stored", 0, kSwitch, [&](Text) { clips.as_stored = true; }},
      {"percentiles", 0, kValue, [&](Text v) { request.percentiles = percentiles(v); }},
      {"threads", 0, kValue, [&](Text v) { request.threads = static_cast<int>(integer(v, 1024)); }},
      {"cpumask", 'c', kValue, [&](Text v) { s.cpumask = mask(v); }},
      {"gpumask", 0, kValue, [&](Text v) { s.forbid_gpu = mask(v) != 0; }},
      {"backend", 0, kValue, [&](Text v) { request.device.backend = v; }},
      {"decoder", 0, kValue, [&](Text v) { clips.decoding = decoding(v); }},
      {"device_index", 0, kValue, [&](Text v) { request.device.index = static_cast<int>(integer(v)); }},
      {"precision", 0, kValue, [&](Text v) { request.precision = video::Precision(v); }},
      {"sums", 0, kSwitch, [&](Text) { request.keep_sums = true; }},
      {"quiet", 'q', kSwitch, [&](Text) { s.quiet = true; }},
      {"version", 'v', kSwitch, [&](Text) { s.action = ScoreSettings::Action::kVersion; }},
      {"help", 0, kSwitch, [&](Text) { s.action = ScoreSettings::Action::kHelp; }},
  };
}

void read_flags(Arguments arguments, ScoreDraft& s) {
  const std::vector<Flag> flags = flags_of(s);
  constexpr int kFirstCode = 256;
  std::string letters = "-:";  // getopt then reports stray words and missing values to us.
  std::vector<option> table;
  std::vector<std::string> names;
  for (const Flag& flag : flags) {
    table.push_back({flag.name, flag.value, nullptr,
                     flag.letter != 0 ? flag.letter : kFirstCode + static_cast<int>(table.size())});
    if (flag.letter != 0)
      letters += fmt::format("{}{}", flag.letter, flag.value == required_argument ? ":" : "");
    names.push_back(fmt::format("--{}", flag.name));
  }
  for (const auto& [abbreviation, name] : kKeptAbbreviations) {
    option alias = *std::ranges::find(table, name, &option::name);
    alias.name = abbreviation;
    table.push_back(alias);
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
    if (const std::string_view flag = arguments[at - 1]; code == 1 && (flag == "--scale" || flag == "--sync"))
      throw Error(fmt::format("unexpected word '{0}'; that is given as {1}={0}", word, flag));
    if (code == 1)
      throw Error(fmt::format("unexpected word '{}'; the inputs are given with -r and -d", word));
    if (code == '?')
      throw Error(fmt::format("unknown or ambiguous flag '{}'; {}", word, base::suggest(word, names)));
    const Flag& flag = flags[std::ranges::find(table, code, &option::val) - table.begin()];
    try {
      flag.apply(optarg);
    } catch (const Error& error) {
      // Most messages go on from the flag's name, and the others are whole sentences.
      const bool is_whole =
          std::string_view(flag.name).starts_with("tags_") || std::string_view(flag.name) == "crop";
      throw Error(fmt::format("--{}{} {}", flag.name, is_whole ? ":" : "", error.what()));
    }
    if (s.action != ScoreSettings::Action::kScore) return;
  }
  if (optind < count) throw Error(fmt::format("unexpected word '{}'", arguments[optind]));
}

/// Checks the flags against one another, and completes the request.
void complete(ScoreDraft& s) {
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
  if (request.clips.as_stored && !(request.clips.tags[0] + request.clips.tags[1]).empty())
    throw Error("give either --as_stored or tags");
  if (request.keep_sums && request.format != video::LogFormat::kJson) throw Error("--sums needs --json");
  if (s.forbid_gpu && request.device.backend == "auto") request.device.backend = "cpu";
  if (s.forbid_gpu && request.device.backend != "cpu" && request.device.backend != "reference") {
    throw Error("--gpumask forbids the GPU, but --backend asks for " + request.device.backend);
  }
}

}  // namespace

ScoreSettings read_score_flags(Arguments arguments) {
  ScoreDraft draft;
  read_flags(arguments, draft);
  if (draft.action == ScoreSettings::Action::kScore) complete(draft);
  return draft;
}

std::vector<video::ScoreRequest> ladder_of(const ScoreSettings& settings) {
  constexpr size_t kMostRungs = 64;
  const size_t count = settings.distorted.size();
  if (count > kMostRungs)
    throw Error(fmt::format("one command takes at most {} distorted clips", kMostRungs));
  const auto name_for = [&](const std::vector<std::string>& names, size_t i, const char* flag) {
    if (names.empty()) return std::string();
    std::string name = names.size() == count ? names[i] : names.back();
    const size_t gap = name.find("{}");
    if (count > 1 && names.size() != count && (names.size() > 1 || gap == std::string::npos)) {
      throw Error(fmt::format(
          "for {} distorted clips, give {} as often, or once with {{}} in it for each clip's name", count,
          flag));
    }
    return gap == std::string::npos
               ? name
               : name.replace(gap, 2, std::filesystem::path(settings.distorted[i]).stem().native());
  };
  std::vector<video::ScoreRequest> requests(count, settings.request);
  for (size_t i = 0; i < count; ++i) {
    requests[i].clips.paths[1] = settings.distorted[i];
    requests[i].output = name_for(settings.outputs, i, "--output");
    requests[i].plot = name_for(settings.plots, i, "--plot");
  }
  return requests;
}

std::string score_help(video::MetricTable metrics) {
  constexpr size_t kNamesOnALine = 7;
  constexpr size_t kMeaningColumn = 28;
  std::string names;
  for (size_t i = 0; i < metrics.size(); ++i) {
    names += i % kNamesOnALine == 0 ? "\n" + std::string(kMeaningColumn, ' ') : " ";
    names += metrics[i].name;
  }
  return fmt::format(kScoreHelp, names);
}

}  // namespace twinproof::cli

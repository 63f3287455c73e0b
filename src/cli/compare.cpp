#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <new>

#include "base/file_tree.h"
#include "base/files.h"
#include "base/text.h"
#include "cli/common/parser.h"
#include "cli/common/status_line.h"
#include "kit/compare/rounding/model.h"
#include "kit/compare/truth.h"
#include "kit/report/comparison_report.h"
#include "twinproof/error.h"

namespace twinproof::cli {
namespace {

struct BoundFlag {
  const char* word;
  const char* type;
  const char* meaning;
};

constexpr std::array<BoundFlag, 10> kBoundFlags = {{
    {"abs", "X", "Absolute; with --rel, |actual - expected| <= abs + rel * |expected|"},
    {"rel", "X", "Relative to the expected value"},
    {"ulp", "N", "Steps of the stored type, or of the coarser of two"},
    {"places", "N", "Decimal places: 4 means within 5e-5"},
    {"rms", "X", "The errors' root mean square, over the largest |expected|"},
    {"terms", "N",
     "Each value is a sum of N terms: the bound grows by sqrt(N / at-terms). With --truth, 1024 by default"},
    {"at_terms", "N", "The length of sums for which the bound is given (1)"},
    {"noise", "X",
     "Expected values, and differences between them, up to X are noise that no twin need follow"},
    {"atol", "X", "The same as --abs"},
    {"rtol", "X", "The same as --rel"},
}};

/// The flags that say how a side is read, as given.
struct LayoutFlags {
  std::string format;
  std::string type;
  std::string shape;
  std::string strides;

  static compare::Shape numbers(const char* flag, const std::string& text) {
    compare::Shape numbers;
    for (const std::string& item : text.empty() ? std::vector<std::string>() : base::split(text, ',')) {
      numbers.push_back(base::parse_number<int64_t>(base::trim(item)).value_or(-1));
      if (numbers.back() < 0)
        throw Error(fmt::format("{} takes whole numbers such as 2,3,4, not '{}'", flag, text));
    }
    return numbers;
  }

  compare::Reading reading() const {
    if (!strides.empty() && shape.empty()) throw Error("--strides needs --shape");
    return {format.empty() ? compare::Format::kAuto : compare::parse_format(format),
            type.empty() ? std::nullopt : std::optional(compare::parse_element_type(type)),
            shape.empty() ? std::nullopt : std::optional(numbers("--shape", shape)),
            numbers("--strides", strides)};
  }
};

/// NAME, or NAME=TOLERANCE. A name may have an equals sign of its own.
void add_key(const std::string& text, compare::Rules& rules) {
  const size_t equals = text.rfind('=');
  const std::string bound = equals == std::string::npos ? "" : text.substr(equals + 1);
  const bool has_bound = bound == "exact" || bound.find(':') != std::string::npos;
  const std::string name = has_bound ? text.substr(0, equals) : text;
  if (!rules.keys.emplace(name, has_bound ? compare::ToleranceWords::parse(bound) : rules.tolerance).second)
    throw Error(fmt::format("--key {} is given twice", name));
  if (!has_bound) rules.plain_keys.insert(name);
}

/// A JSON value needs memory even to be destroyed, so std::bad_alloc could not be carried out of a reader.
void out_of_memory() {
  std::fputs("out of memory: text takes some twenty times its size; save large results as .npy\n", stderr);
  std::_Exit(kCouldNotRun);
}

/// Throws if `page` is the file `compared`, or a file in that folder, by any name.
void refuse_to_overwrite(const std::filesystem::path& compared, const std::string& page) {
  const auto check = [&](const std::filesystem::path& path, const base::FileState& /*state*/) {
    if (std::error_code absent; std::filesystem::equivalent(path, page, absent))
      throw Error("--html would overwrite " + page + ", which is being compared");
    return true;
  };
  check(compared, {});
  base::TreeWalk().visit_below(compared, check);
}

}  // namespace

int compare_command(Arguments arguments) {
  std::array<std::string, 2> paths;
  std::array<std::vector<std::string>, kBoundFlags.size()> bounds;
  std::vector<std::string> keys;
  LayoutFlags layout;
  LayoutFlags of_expected;
  std::string truth;
  std::string precision;
  std::string page;
  bool audit = false;
  bool as_json = false;

  Parser parser(
      "compare",
      "Say whether two results agree, and where and why they do not. With no tolerance, to the bit.\n"
      "Reads vmaf logs, JSON, CSV, text tables, .npy, .npz, .safetensors, .pt, raw tensors, and folders of "
      "these.",
      "twinproof compare reference.npy twin.npy --abs 1e-5 --rel 1e-3 --audit");
  parser.text("EXPECTED", "PATH", paths[0], "The result that is right");
  parser.text("ACTUAL", "PATH", paths[1], "The result under test");
  parser.text(
      "--truth", "PATH", truth,
      "The result in fp64. ACTUAL then needs no tolerance, and passes if rounding explains its error");
  parser.text("--precision", "TYPE", precision,
              "With --truth: the twin is meant to compute in tf32, or in this type");
  for (size_t i = 0; i < kBoundFlags.size(); ++i) {
    std::string flag = std::string("--") + kBoundFlags[i].word;
    std::ranges::replace(flag, '_', '-');
    parser.texts(flag, kBoundFlags[i].type, bounds[i], kBoundFlags[i].meaning);
  }
  parser.texts(
      "--key", "NAME", keys,
      "Judge only these keys, tensors, files or JSON pointers (globs); NAME=abs:1e-3,rel:1e-2 or NAME=exact "
      "has a tolerance of its own");
  parser.flag("--audit", audit,
              "Fail a check that zeros, a constant, a shift by one or a stale last row would pass");
  parser.text("--dtype", "TYPE", layout.type, "Of a raw file: fp64, fp32, fp16, bf16, fp8_e4m3, int8, ...");
  parser.text("--shape", "D,D,...", layout.shape, "Of a raw file");
  parser.text("--strides", "S,S,...", layout.strides, "Of a raw file, in elements (packed)");
  parser.text("--expected-dtype", "TYPE", of_expected.type, "If the expected file's is another");
  parser.text("--expected-strides", "S,S,...", of_expected.strides, "If the expected file's are others");
  parser.text("--format", "NAME", layout.format, fmt::format("One of: {} (auto)", compare::kFormatNames));
  parser.flag("--json", as_json, "Print the result as JSON");
  parser.text("--html", "FILE", page, "Also write a page with charts and heat maps of the error");
  if (!parser.parse(arguments)) return kFine;
  if (paths[1].empty()) throw Error("usage: twinproof compare EXPECTED ACTUAL; see twinproof compare --help");

  compare::ToleranceWords words;
  Rounding rounding{.precision = compare::precision_named(precision)};
  for (size_t i = 0; i < kBoundFlags.size(); ++i) {
    for (const std::string& value : bounds[i]) {
      if (truth.empty()) {
        words.set(kBoundFlags[i].word, value);
      } else if (kBoundFlags[i].word == std::string_view("terms")) {
        rounding.terms = base::parse_number<int64_t>(value).value_or(0);
      } else {
        throw Error(fmt::format("--truth replaces the tolerance, so leave out --{}", kBoundFlags[i].word));
      }
    }
  }
  if (truth.empty() ? !precision.empty() : audit)
    throw Error(truth.empty() ? "--precision needs --truth"
                              : "--truth always fails a check that zeros would pass; leave out --audit");
  compare::Rules rules{
      words.tolerance(), {}, audit ? compare::WeakCheck::kFail : compare::WeakCheck::kIgnore};
  for (const std::string& key : keys) add_key(key, rules);
  if (!truth.empty() && rules.plain_keys.size() < rules.keys.size())
    throw Error("--truth replaces the tolerance, so give each --key a name alone");
  of_expected = {layout.format, of_expected.type.empty() ? layout.type : of_expected.type, layout.shape,
                 of_expected.strides.empty() ? layout.strides : of_expected.strides};
  std::optional<base::AtomicFile> page_file;
  if (!page.empty()) {
    for (const std::string& path : paths) refuse_to_overwrite(path, page);
    if (!truth.empty()) refuse_to_overwrite(truth, page);
    page_file.emplace(page);
  }

  std::set_new_handler(out_of_memory);
  const compare::Source expected{paths[0], of_expected.reading()};
  const compare::Source actual{paths[1], layout.reading()};
  const compare::Comparison comparison =
      truth.empty() ? compare::compare_files(expected, actual, rules)
                    : compare::compare_with_truth(truth, expected, actual, rules, rounding);
  compare::refuse_same_file(paths[0], paths[1]);  // Second, so that a damaged file is reported as that.
  if (page_file) {
    page_file->write(report::html(comparison, paths[1] + " against " + paths[0]));
    page_file->commit();
  }
  fmt::print("{}",
             as_json ? report::json(comparison) : report::terminal(comparison, wants_colour(STDOUT_FILENO)));
  return comparison.passed() ? kFine : kCheckFailed;
}

}  // namespace twinproof::cli

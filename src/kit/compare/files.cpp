#include "kit/compare/files.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "kit/compare/judge/tree_comparison.h"
#include "kit/compare/read/coded_floats.h"
#include "kit/compare/read/result_file.h"
#include "twinproof/error.h"

namespace twinproof::compare {
namespace fs = std::filesystem;
namespace {

struct Setting {
  const Rules& rules;
  std::array<CodedFloats, 2> codes;  // In a folder, all files bear on these.
  std::string file = {};             // The pair's path, in a folder.
};

void compare_bytes(std::string_view expected, std::string_view actual, Judge& judge) {
  const Judge::Bounds bounds = judge.bounds_of({});
  if (bounds.empty()) return;
  judge.count_matches({});
  if (actual.size() != expected.size())
    return judge.fault(fmt::format("{} bytes, not {}", actual.size(), expected.size()));
  const Tolerance exact;
  const auto tensor = [](std::string_view bytes) {
    return Tensor::of({bytes.data(), ElementType::kUint8, {std::ssize(bytes)}});
  };
  judge.judge({.title = "bytes",
               .expected = tensor(expected),
               .actual = tensor(actual),
               .bounds = {&exact},
               .unit = "byte",
               .describe =
                   [&](int64_t at) {
                     const auto byte = [&](std::string_view bytes) {
                       return fmt::format("0x{:02x}", static_cast<uint8_t>(bytes[at]));
                     };
                     return Mismatch{fmt::format("byte {}", at), byte(expected), byte(actual)};
                   },
               .are_numbers = false});
}

/// Reports a name that only one side has, if the rules select it.
void lone(const std::string& name, bool is_expected, Judge& judge) {
  if (judge.bounds_of({name}).empty()) return;
  judge.count_matches({name});
  judge.fault((name.empty() ? "the lone value" : name) +
              (is_expected ? " is missing" : " is not in the expected result"));
}

void specials_to_null(Json& value) {
  if (is_special(value)) value = nullptr;
  for (auto item = value.begin(); value.is_structured() && item != value.end(); ++item)
    specials_to_null(*item);
}

void compare_texts(ResultFile& expected, ResultFile& actual, Judge& judge) {
  std::array trees = {expected.tree(), actual.tree()};
  if (expected.format() != actual.format() && is_vmaf_log(trees[0]) && is_vmaf_log(trees[1])) {
    // This keeps what both formats hold: the size is in XML alone, CSV pools nothing, and JSON has no
    // infinity.
    for (Json& log : trees) {
      log.erase("params");
      if (std::max(expected.format(), actual.format()) >= Format::kCsv)
        log = {{"frames", std::move(log["frames"])}};
      if (std::min(expected.format(), actual.format()) == Format::kJson) specials_to_null(log);
    }
  }
  if ((expected.is_table() && has_complex(trees[0])) || (actual.is_table() && has_complex(trees[1]))) {
    const std::array numbers = {as_tensor(trees[0]), as_tensor(trees[1])};
    if (numbers[0] && numbers[1]) return judge.judge("", *numbers[0], *numbers[1]);
  }
  compare_trees(trees[0], trees[1], judge);
}

bool are_exact(const Judge::Bounds& bounds) {
  return std::ranges::all_of(bounds, [](const Tolerance* bound) { return is_exact(*bound); });
}

void note_types(ResultFile& file, CodedFloats& codes) {
  if (!codes.is_wanted()) return;
  if (file.format() == Format::kRaw) codes.note_raw();
  if (file.format() == Format::kNpy) codes.note(file.tensor().type);
  if (file.format() != Format::kNpz) return;
  for (const auto& [name, member] : file.set()) {
    try {
      codes.note(member.load().type);
    } catch (const Error&) {
      codes.note_unknown();  // The comparison reports the error, if it needs this tensor.
    }
  }
}

class FilePair {
 public:
  FilePair(const Source& expected, const Source& actual, Setting setting, Judge& judge)
      : expected_(expected), actual_(actual), setting_(std::move(setting)), judge_(judge) {
    if (!setting_.file.empty()) return;
    setting_.codes = {CodedFloats(expected.reading.type), CodedFloats(actual.reading.type)};
    note_types(expected_, setting_.codes[0]);
    note_types(actual_, setting_.codes[1]);
  }

  /// Returns why the files were taken as plain bytes, if they were.
  std::optional<std::string> compare() {
    const auto both = [&](bool (ResultFile::*is)() const) { return (expected_.*is)() && (actual_.*is)(); };
    const bool any_bytes = expected_.format() == Format::kBytes || actual_.format() == Format::kBytes;
    if (any_bytes && both(&ResultFile::is_unnamed)) {
      compare_bytes(expected_.bytes(), actual_.bytes(), judge_);
      const ResultFile& cause = expected_.format() == Format::kBytes ? expected_ : actual_;
      return cause.describe() + (cause.table_error().empty() ? " is of no known format"
                                                             : " is no table (" + cause.table_error() + ")");
    }
    if (both(&ResultFile::is_text)) {
      compare_texts(expected_, actual_, judge_);
    } else if (both(&ResultFile::is_set) ||
               (expected_.format() == Format::kPt && actual_.format() == Format::kPt)) {
      sets(expected_.set(), actual_.set());
    } else if (expected_.is_set() || actual_.is_set() ||
               (any_bytes && (expected_.is_text() || actual_.is_text()))) {
      throw Error(fmt::format("{} cannot be compared with {}", expected_.describe(), actual_.describe()));
    } else if ((actual_.states_layout() && !(actual_.is_table() && expected_.states_layout())) ||
               expected_.format() == Format::kBytes) {
      const Tensor known = actual_.tensor();
      tensors("", expected_.tensor(&known), known);
    } else {
      const Tensor known = expected_.tensor();
      tensors("", known, actual_.tensor(expected_.states_layout() || any_bytes ? &known : nullptr));
    }
    return std::nullopt;
  }

 private:
  /// Returns the key that would spell out a tensor's name.
  std::string key_for(const std::string& name) const { return name.empty() ? setting_.file : name; }

  bool is_named(const std::string& name) const {
    return setting_.rules.keys.contains(key_for(name)) ||
           setting_.rules.keys.contains(setting_.file + ":" + name);
  }

  void tensors(const std::string& name, Tensor expected, Tensor actual) {
    const CodedFloats none;
    CodedFloats::decode(key_for(name), {expected, expected_.is_numpy() ? setting_.codes[0] : none},
                        {actual, actual_.is_numpy() ? setting_.codes[1] : none}, is_named(name),
                        are_exact(judge_.bounds_of({name})));
    judge_.judge(name, expected, actual);
  }

  void members(const std::string& name, const Member& expected, const Member& actual) {
    if (!expected.load || !actual.load) {
      // None, an empty list or a label must agree, but is no evidence that anything was computed.
      if (expected.text == actual.text) return;
      judge_.count_matches({name});
      const auto shown = [](const Member& member) {
        return member.load ? "numeric" : member.text.substr(0, 160);
      };
      return judge_.fault(
          fmt::format("{} is {}, not {}", name.empty() ? "the value" : name, shown(actual), shown(expected)));
    }
    const std::array pair = {expected.load(), actual.load()};
    if (!(expected.is_scale || actual.is_scale) || is_named(name) || pair[0].shape != pair[1].shape)
      return tensors(name, pair[0], pair[1]);
    // A scale multiplies a whole block, so a bound that is meant for values would excuse a factor of two.
    static const Tolerance exact;
    if (judge_.judge({.title = name.empty() ? "the tensor" : name,
                      .expected = pair[0],
                      .actual = pair[1],
                      .bounds = {&exact}}))
      judge_.count_matches({name});
  }

  void sets(const TensorSet& expected, const TensorSet& actual) {
    for (const auto& [name, member] : expected) {
      if (!actual.contains(name)) lone(name, true, judge_);
      if (actual.contains(name) && !judge_.bounds_of({name}).empty()) members(name, member, actual.at(name));
    }
    for (const auto& [name, member] : actual) {
      if (!expected.contains(name)) lone(name, false, judge_);
    }
  }

  ResultFile expected_;
  ResultFile actual_;
  Setting setting_;
  Judge& judge_;
};

/// Returns relative paths, without the hidden files that tools and desktops leave behind.
std::set<std::string> files_in(const fs::path& folder) {
  std::set<std::string> names;
  try {
    for (fs::recursive_directory_iterator entry(folder, fs::directory_options::follow_directory_symlink), end;
         entry != end; ++entry) {
      if (entry->path().filename().native().starts_with('.')) {
        entry.disable_recursion_pending();
      } else if (entry.depth() >= kDeepestFolder) {
        throw Error(fmt::format("{} is nested deeper than {} folders; does a link lead back?",
                                entry->path().string(), kDeepestFolder));
      } else if (entry->is_regular_file()) {
        names.insert(entry->path().lexically_relative(folder));
      } else if (!entry->is_directory()) {
        throw Error(entry->path().string() + " is neither a file nor a folder");
      }
    }
  } catch (const fs::filesystem_error& error) {
    throw Error("could not list " + (error.path1().empty() ? folder : error.path1()).string(),
                error.code().value());
  }
  return names;
}

Source inside(Source folder, const std::string& name) {
  folder.path /= name;
  if (folder.reading.format == Format::kFolder) folder.reading.format = Format::kAuto;
  return folder;
}

CodedFloats codes_in_folder(const Source& folder, const std::set<std::string>& names) {
  CodedFloats codes(folder.reading.type);
  if (!codes.is_wanted()) return codes;
  for (const std::string& name : names) {
    const Source source = inside(folder, name);
    try {
      ResultFile file(source);
      note_types(file, codes);
    } catch (const Error&) {
      codes.note_unknown();  // The comparison reports the error, if it needs this file.
    }
  }
  return codes;
}

/// Returns whether the rules' keys match anything in a file of a folder.
bool selects_inside(const Setting& setting, const Source& file, const std::string& name) {
  Judge probe(setting.rules);
  probe.enter(name);
  if (!fs::is_empty(file.path)) FilePair(file, file, {setting.rules, {}, name}, probe).compare();
  return probe.has_matches();
}

void compare_folders(const Source& expected, const Source& actual, Setting setting, Judge& judge) {
  const std::array names = {files_in(expected.path), files_in(actual.path)};
  setting.codes = {codes_in_folder(expected, names[0]), codes_in_folder(actual, names[1])};
  for (size_t side = 0; side < 2; ++side) {
    for (const std::string& name : names[side]) {
      judge.enter(setting.file = name);
      if (names[1 - side].contains(name)) {
        if (side == 1) continue;
        const bool both_empty = fs::is_empty(expected.path / name) && fs::is_empty(actual.path / name);
        if (both_empty) judge.warn("it is empty on both sides");
        if (both_empty && !judge.bounds_of({}).empty()) judge.count_empty("");
        if (both_empty) continue;
        const std::array sources = {inside(expected, name), inside(actual, name)};
        const auto why_bytes = FilePair(sources[0], sources[1], setting, judge).compare();
        if (why_bytes && !are_exact(judge.bounds_of({})))
          judge.warn(*why_bytes + ", so it is compared exactly, without the tolerance");
      } else if (!judge.bounds_of({}).empty() ||
                 selects_inside(setting, inside(side == 0 ? expected : actual, name), name)) {
        judge.count_matches({});
        judge.fault(side == 0 ? "the file is missing" : "the file is not in the expected result");
      }
    }
  }
  judge.enter("");
}

}  // namespace

Comparison compare_files(const Source& expected, const Source& actual, const Rules& rules) {
  Judge judge(rules);
  for (const Source* source : {&expected, &actual}) {
    std::error_code error;
    if (!fs::exists(fs::status(source->path, error)))
      throw Error("could not open file: " + source->path.string(), error.value());
  }
  if (fs::is_directory(expected.path) != fs::is_directory(actual.path))
    throw Error(
        fmt::format("of {} and {}, only one is a folder", expected.path.string(), actual.path.string()));
  const Setting setting{rules, {}};
  if (fs::is_directory(expected.path)) {
    compare_folders(expected, actual, setting, judge);
  } else if (const auto why_bytes = FilePair(expected, actual, setting, judge).compare();
             why_bytes && (!is_exact(rules.tolerance) || !rules.keys.empty())) {
    throw Error(
        *why_bytes +
        ", and bytes can only be compared exactly and whole; for a table, give --format txt, and for a "
        "raw tensor, name its type with --dtype");
  }
  return std::move(judge).finish();
}

}  // namespace twinproof::compare

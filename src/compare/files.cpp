#include "compare/files.h"

#include <fmt/format.h>

#include <algorithm>

#include "compare/tensor_files.h"
#include "compare/tree.h"
#include "host/text.h"
#include "twinproof/error.h"

namespace twinproof::compare {
namespace fs = std::filesystem;
namespace {

/// One side, opened.
class ResultFile {
 public:
  explicit ResultFile(const Source& source)
      : source_(source),
        file_(host::MappedFile::open(source.path)),
        format_(naming("", [&] { return format_of(source.path, file_.bytes(), source.reading); })) {}

  Format format() const { return format_; }
  std::string_view bytes() const { return file_.bytes(); }
  std::string describe() const { return fmt::format("{} ({})", source_.path.string(), name_of(format_)); }

  bool is_text() const { return format_ <= Format::kTsv; }
  bool is_set() const { return format_ == Format::kNpz || format_ == Format::kSafetensors; }
  bool states_layout() const { return format_ != Format::kRaw && format_ != Format::kBytes; }

  Json tree() const {
    return naming("", [&] {
      if (bytes().size() > kLongestText)
        throw Error(fmt::format("it has {} bytes, and the limit for text is {}; save the numbers as .npy",
                                bytes().size(), kLongestText));
      if (format_ == Format::kJson) return read_json(bytes());
      return format_ == Format::kXml ? read_vmaf_xml(bytes()) : read_table(bytes(), format_ == Format::kTsv);
    });
  }

  TensorSet set() const {
    TensorSet tensors = naming("", [&] {
      return format_ == Format::kNpz ? read_npz(file_, source_.reading.type) : read_safetensors(file_);
    });
    for (auto& [name, load] : tensors)
      load = [this, inside = name, unnamed = load] { return naming(inside + ": ", unnamed); };
    return tensors;
  }

  /// What a raw file's reading leaves open is taken from the other side.
  Tensor tensor(const Tensor* other = nullptr) const {
    const std::optional<Tensor> numbers = is_text() ? as_tensor(tree()) : std::nullopt;
    return naming("", [&] {
      if (format_ == Format::kNpy) return read_npy(file_, source_.reading.type);
      if (is_text() && !numbers)
        throw Error("beside a tensor it must hold only numbers below 2^53, in rows of one length");
      if (numbers) return *numbers;
      Reading reading = source_.reading;
      if (other != nullptr && !reading.type) reading.type = other->type;
      if (other != nullptr && !reading.shape) reading.shape = other->shape;
      if (!reading.type) throw Error("a raw tensor needs its type; name it with --dtype");
      return read_raw(file_, reading);
    });
  }

 private:
  template <class Work>
  std::invoke_result_t<Work> naming(const std::string& inside, const Work& work) const {
    try {
      return work();
    } catch (const Error& error) {
      throw Error(fmt::format("{}: {}{}", source_.path.string(), inside, error.what()));
    }
  }

  const Source& source_;
  host::MappedFile file_;
  Format format_;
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
  judge.fault(name + (is_expected ? " is missing" : " is not in the expected result"));
}

void compare_sets(const TensorSet& expected, const TensorSet& actual, Judge& judge) {
  for (const auto& [name, load] : expected) {
    if (!actual.contains(name)) lone(name, true, judge);
    if (actual.contains(name) && !judge.bounds_of({name}).empty())
      judge.judge(name, load(), actual.at(name)());
  }
  for (const auto& [name, load] : actual) {
    if (!expected.contains(name)) lone(name, false, judge);
  }
}

void specials_to_null(Json& value) {
  if (is_special(value)) value = nullptr;
  for (auto item = value.begin(); value.is_structured() && item != value.end(); ++item)
    specials_to_null(*item);
}

void compare_texts(const ResultFile& expected, const ResultFile& actual, Judge& judge) {
  std::array trees = {expected.tree(), actual.tree()};
  if (expected.format() != actual.format() && is_vmaf_log(trees[0]) && is_vmaf_log(trees[1])) {
    // Only what both formats can hold: the size is in XML alone, CSV pools nothing, and JSON has no infinity.
    for (Json& log : trees) {
      log.erase("params");
      if (std::max(expected.format(), actual.format()) >= Format::kCsv)
        log = {{"frames", std::move(log["frames"])}};
      if (std::min(expected.format(), actual.format()) == Format::kJson) specials_to_null(log);
    }
  }
  compare_trees(trees[0], trees[1], judge);
}

/// Returns whether the files were taken as plain bytes.
bool compare_two(const Source& expected_source, const Source& actual_source, Judge& judge) {
  const ResultFile expected(expected_source);
  const ResultFile actual(actual_source);
  const auto both = [&](bool (ResultFile::*is)() const) { return (expected.*is)() && (actual.*is)(); };
  const bool any_bytes = expected.format() == Format::kBytes || actual.format() == Format::kBytes;
  if (expected.format() == Format::kBytes && actual.format() == Format::kBytes) {
    compare_bytes(expected.bytes(), actual.bytes(), judge);
    return true;
  }
  if (both(&ResultFile::is_text)) {
    compare_texts(expected, actual, judge);
  } else if (both(&ResultFile::is_set)) {
    compare_sets(expected.set(), actual.set(), judge);
  } else if (expected.is_set() || actual.is_set() ||
             (any_bytes && (expected.is_text() || actual.is_text()))) {
    throw Error(fmt::format("{} cannot be compared with {}", expected.describe(), actual.describe()));
  } else if (actual.states_layout() || expected.format() == Format::kBytes) {
    const Tensor known = actual.tensor();
    judge.judge("", expected.tensor(&known), known);
  } else {
    const Tensor known = expected.tensor();
    judge.judge("", known, actual.tensor(expected.states_layout() || any_bytes ? &known : nullptr));
  }
  return false;
}

/// Paths relative to the folder. Hidden files, which tools and desktops leave behind, are no results.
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

/// Whether the rules' keys match anything in a file of a folder.
bool selects_inside(const Rules& rules, const Source& file, const std::string& name) {
  Judge probe(rules);
  probe.enter(name);
  if (!fs::is_empty(file.path)) compare_two(file, file, probe);
  return probe.has_matches();
}

void compare_folders(const Source& expected, const Source& actual, const Rules& rules, Judge& judge) {
  const std::array names = {files_in(expected.path), files_in(actual.path)};
  const auto inside = [](Source folder, const std::string& name) {
    folder.path /= name;
    if (folder.reading.format == Format::kFolder) folder.reading.format = Format::kAuto;
    return folder;
  };
  for (size_t side = 0; side < 2; ++side) {
    for (const std::string& name : names[side]) {
      judge.enter(name);
      if (names[1 - side].contains(name)) {
        if (side == 1) continue;
        const bool both_empty = fs::is_empty(expected.path / name) && fs::is_empty(actual.path / name);
        if (both_empty) judge.warn("it is empty on both sides");
        if (!both_empty) compare_two(inside(expected, name), inside(actual, name), judge);
      } else if (!judge.bounds_of({}).empty() ||
                 selects_inside(rules, inside(side == 0 ? expected : actual, name), name)) {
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
  if (fs::is_directory(expected.path)) {
    compare_folders(expected, actual, rules, judge);
  } else if (compare_two(expected, actual, judge) && (!is_exact(rules.tolerance) || !rules.keys.empty())) {
    throw Error(
        fmt::format("{} is of no known format, and bytes can only be compared exactly and whole; for a raw "
                    "tensor, name its type with --dtype",
                    expected.path.string()));
  }
  return std::move(judge).finish();
}

}  // namespace twinproof::compare

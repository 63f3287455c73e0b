#include "kit/dvc/format/pointer_edit.h"

#include <fmt/format.h>

#include <algorithm>

#include "kit/dvc/format/yaml.h"
#include "twinproof/error.h"

namespace twinproof::dvc {
namespace {

/// The fields are keys and values as YAML, in the order in which dvc appends them. An empty value means no
/// such key.
using Fields = std::vector<std::pair<std::string, std::string>>;

Fields fields_of(const Output& output) {
  const auto text = [](const std::string& value) { return value.empty() ? "" : yaml_scalar(value); };
  const auto count = [](std::optional<uint64_t> value) { return value ? std::to_string(*value) : ""; };
  return {{"path", text(output.path)},
          {"remote", text(output.remote)},
          {"md5", text(output.md5)},
          {"size", count(output.size)},
          {"nfiles", count(output.file_count)},
          {"isexec", output.is_executable ? "true" : ""},
          {"hash", !output.md5.empty() && output.hashing == Hashing::kMd5 ? "md5" : ""}};
}

/// Collects replacements in one text, by its original offsets.
class Splices {
 public:
  explicit Splices(const std::string& text)
      : text_(text), newline_(text.find("\r\n") == std::string::npos ? "\n" : "\r\n") {
    if (!text_.ends_with('\n')) text_ += newline_;
  }

  const std::string& text() const { return text_; }
  const std::string& newline() const { return newline_; }
  size_t line_start(size_t at) const { return at == 0 ? 0 : text_.rfind('\n', at - 1) + 1; }
  /// Returns the start of the line after the one on which a value ends.
  size_t line_after(size_t end) const { return text_.find('\n', end - 1) + 1; }
  /// Returns the first line from `at` on that is neither blank nor a comment.
  size_t past_comments(size_t at) const {
    for (;;) {
      const size_t word = text_.find_first_not_of(" \t\r\n", at);
      if (word == std::string::npos) return text_.size();
      if (text_[word] != '#') return line_start(word);
      at = line_after(word + 1);
    }
  }

  /// Returns how many spaces lead from `at` to a comment, or 0 if none follows.
  size_t gap_to_comment(size_t at) const {
    const size_t next = text_.find_first_not_of(' ', at);
    return next != std::string::npos && text_[next] == '#' ? next - at : 0;
  }

  void replace(size_t begin, size_t end, std::string by) { splices_.push_back({begin, end, std::move(by)}); }
  void insert(size_t at, std::string piece) { replace(at, at, std::move(piece)); }

  std::string result() {
    std::ranges::stable_sort(splices_, {}, &Splice::begin);
    std::string made;
    size_t done = 0;
    for (const Splice& splice : splices_) {
      if (splice.begin > done) made.append(text_, done, splice.begin - done);
      made += splice.by;
      done = std::max(done, splice.end);
    }
    return made.append(text_, done);
  }

 private:
  struct Splice {
    size_t begin;
    size_t end;
    std::string by;
  };

  std::string text_;
  std::string newline_;
  std::vector<Splice> splices_;
};

void move_trailing_comments(Splices& splices, const Yaml& node, size_t columns) {
  if (node.is_bare && !node.children.empty()) {
    for (const Yaml& child : node.children) move_trailing_comments(splices, child, columns);
  } else if (node.begin != node.end && splices.text()[node.end - 1] != '\n') {
    const size_t end = node.end + (splices.text()[node.end] == ':' ? 1 : 0);
    if (splices.gap_to_comment(end) > 0) splices.insert(end, std::string(columns, ' '));
  }
}

/// dvc puts the list's dashes in the first column, and leaves every comment in its own.
std::string without_list_indent(const std::string& original) {
  Splices splices(original);
  const std::string& text = splices.text();
  const Yaml root = parse_yaml(text);
  const Yaml& list = *root.find("outs");
  if (list.kind != Yaml::Kind::kList || !list.is_bare) return text;
  const size_t first = splices.line_start(list.begin);
  const size_t indent = text.find_first_not_of(' ', first) - first;
  if (text[first + indent] != '-' || text[splices.line_start(root.begin)] == ' ') return text;
  for (size_t at = first; at < list.end; at = splices.line_after(at + 1)) {
    const size_t word = text.find_first_not_of(' ', at);
    if (word >= at + indent && text[word] != '#') splices.replace(at, at + indent, "");
  }
  move_trailing_comments(splices, list, indent);
  return splices.result();
}

/// A comment after the value stays in its column, if it can.
void replace_value(Splices& splices, const Yaml& old, const std::string& value) {
  std::string text = (old.begin == old.end ? " " : "") + value;
  size_t end = old.end;
  if (splices.text()[end - 1] == '\n') {  // A block scalar includes its line end.
    text += splices.newline();
  } else if (const size_t gap = splices.gap_to_comment(end); gap > 0) {
    end += gap;
    text.resize(std::max(text.size() + 1, end - old.begin), ' ');
  }
  splices.replace(old.begin, end, text);
}

void edit_output(Splices& splices, const Yaml& map, const Output& old, const Output& wanted) {
  const Fields before = fields_of(old);
  const Fields after = fields_of(wanted);
  const std::string indent(map.begin - splices.line_start(map.begin), ' ');
  for (size_t i = 0; i < after.size(); ++i) {
    const auto& [key, value] = after[i];
    const Yaml* there = map.find(key);
    if (there == nullptr) {
      if (value.empty()) continue;
      if (map.is_bare) {
        splices.insert(splices.past_comments(splices.line_after(map.end)),
                       fmt::format("{}{}: {}{}", indent, key, value, splices.newline()));
      } else {
        splices.insert(map.children.back().end, fmt::format(", {}: {}", key, value));
      }
    } else if (!value.empty()) {
      replace_value(splices, *there, value);
    } else if (!before[i].second.empty()) {
      const Yaml* name = there - 1;
      if (name == map.children.data()) {
        splices.replace(name->begin, (there + 1)->begin, "");
      } else {
        splices.replace(splices.line_start(name->begin), splices.line_after(there->end), "");
      }
    }
  }
}

std::string new_item(const Output& output, const std::string& newline) {
  std::string item;
  for (const auto& [key, value] : fields_of(output)) {
    if (!value.empty()) item += fmt::format("{} {}: {}{}", item.empty() ? '-' : ' ', key, value, newline);
  }
  return item;
}

}  // namespace

std::string edit_pointer(const std::string& text, const std::vector<Output>& old,
                         const std::vector<Output>& wanted) {
  Splices splices(without_list_indent(text));
  const Yaml root = parse_yaml(splices.text());
  const Yaml& list = *root.find("outs");
  const auto require_block_list = [&] {
    if (!list.is_bare && !old.empty()) throw Error("write 'outs' as a list of dashes, not in brackets");
  };
  for (size_t i = 0; i < old.size(); ++i) {
    const Yaml& item = list.children[i];
    if (const auto kept = std::ranges::find(wanted, old[i].path, &Output::path); kept != wanted.end()) {
      edit_output(splices, item, old[i], *kept);
    } else {
      require_block_list();
      splices.replace(splices.line_start(splices.text().rfind('-', item.begin - 1)),
                      splices.line_after(item.end), "");
    }
  }
  if (old.empty()) splices.replace(splices.text().find(':', (&list - 1)->end) + 1, list.end, "");
  for (const Output& output : wanted) {
    if (std::ranges::count(old, output.path, &Output::path) > 0) continue;
    require_block_list();
    splices.insert(splices.past_comments(splices.line_after(list.end)), new_item(output, splices.newline()));
  }
  return splices.result();
}

}  // namespace twinproof::dvc

#include "kit/dvc/format/yaml.h"

#include <fmt/format.h>
#include <yaml.h>

#include <algorithm>

#include "base/ascii.h"
#include "base/text.h"
#include "twinproof/error.h"

namespace twinproof::dvc {
namespace {

constexpr int kDeepestYaml = 100;

class YamlReader {
 public:
  explicit YamlReader(std::string_view whole) : text_(base::without_bom(whole)) {
    // libyaml counts characters, and we count bytes.
    for (size_t at = whole.size() - text_.size(); at < whole.size(); ++at) {
      if ((whole[at] & 0xC0) != 0x80) offsets_.push_back(at);
    }
    offsets_.push_back(whole.size());
    if (yaml_parser_initialize(&parser_) == 0) throw std::bad_alloc();
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(text_.data()),
                                 text_.size());
  }
  YamlReader(const YamlReader&) = delete;
  YamlReader& operator=(const YamlReader&) = delete;
  ~YamlReader() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  Yaml document() {
    next();
    if (next() == YAML_STREAM_END_EVENT) return {};
    next();
    Yaml root = node(0);
    next();
    if (next() != YAML_STREAM_END_EVENT)
      throw Error(fmt::format("line {}: a second YAML document starts", event_.start_mark.line + 1));
    return root;
  }

 private:
  yaml_event_type_t next() {
    yaml_event_delete(&event_);
    if (yaml_parser_parse(&parser_, &event_) != 0) return event_.type;
    if (parser_.problem == nullptr) throw std::bad_alloc();
    const size_t line = parser_.error == YAML_READER_ERROR
                            ? std::ranges::count(text_.substr(0, parser_.problem_offset), '\n')
                            : parser_.problem_mark.line;
    throw Error(fmt::format("line {}: not valid YAML: {}", line + 1, parser_.problem));
  }

  size_t offset(const yaml_mark_t& mark) const { return offsets_[std::min(mark.index, offsets_.size() - 1)]; }

  /// Reads the node that the current event starts.
  Yaml node(int depth) {
    Yaml made{.begin = offset(event_.start_mark),
              .end = offset(event_.end_mark),
              .line = event_.start_mark.line + 1};
    if (depth > kDeepestYaml)
      throw Error(fmt::format("line {}: nested deeper than {} levels", made.line, kDeepestYaml));
    if (event_.type == YAML_ALIAS_EVENT) {
      made.kind = Yaml::Kind::kAlias;
    } else if (event_.type == YAML_SCALAR_EVENT) {
      made.scalar.assign(reinterpret_cast<const char*>(event_.data.scalar.value), event_.data.scalar.length);
      made.is_bare = event_.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    } else {
      const bool is_map = event_.type == YAML_MAPPING_START_EVENT;
      made.kind = is_map ? Yaml::Kind::kMap : Yaml::Kind::kList;
      made.is_bare = is_map ? event_.data.mapping_start.style == YAML_BLOCK_MAPPING_STYLE
                            : event_.data.sequence_start.style == YAML_BLOCK_SEQUENCE_STYLE;
      while (next() != (is_map ? YAML_MAPPING_END_EVENT : YAML_SEQUENCE_END_EVENT)) {
        Yaml child = node(depth + 1);
        if (is_map && made.children.size() % 2 == 0 && made.find(child.scalar) != nullptr)
          throw Error(fmt::format("line {}: the key '{}' is there twice", child.line, child.scalar));
        made.children.push_back(std::move(child));
      }
      made.end = made.is_bare ? made.children.back().end : offset(event_.end_mark);
    }
    return made;
  }

  std::string_view text_;
  std::vector<size_t> offsets_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
};

}  // namespace

bool Yaml::is_null() const {
  return kind == Kind::kScalar && is_bare && (scalar.empty() || scalar == "null" || scalar == "~");
}

const Yaml* Yaml::find(std::string_view key) const {
  for (size_t i = 0; kind == Kind::kMap && i + 1 < children.size(); i += 2) {
    if (children[i].scalar == key) return &children[i + 1];
  }
  return nullptr;
}

Yaml parse_yaml(std::string_view text) {
  base::require_utf8(text);
  return YamlReader(text).document();
}

std::string yaml_scalar(const std::string& text) {
  if (base::one_line(text) != text)
    throw Error(fmt::format("the name '{}' has a control character, or is not UTF-8", base::one_line(text)));
  const std::string lower = base::lower_case(text);
  const auto only = [&](size_t from, const char* set) {
    return lower.find_first_not_of(set, from) == std::string::npos;
  };
  double number = 0;
  const bool is_number =
      std::from_chars(text.data(), text.data() + text.size(), number).ptr == text.data() + text.size();
  const bool means_no_text =
      is_number || only(0, "0123456789_+-") || (lower.starts_with("0x") && only(2, "0123456789abcdef_")) ||
      ((lower.starts_with("0b") || lower.starts_with("0o")) && only(2, "01234567_")) || lower == "true" ||
      lower == "false" || lower == "null" || lower == ".inf" || lower == ".nan";
  if (!means_no_text && lower.find_first_of("-+?!&*|>%@`'\"~=< ") != 0 && !text.ends_with(' ') &&
      text.find_first_of(":#,[]{}") == std::string::npos)
    return text;
  std::string quoted = "'";
  for (const char c : text) quoted.append(c == '\'' ? 2 : 1, c);
  return quoted + "'";
}

}  // namespace twinproof::dvc

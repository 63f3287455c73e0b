#include "kit/dvc/format/pointer.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/staged_file.h"
#include "base/text.h"
#include "kit/dvc/format/pointer_edit.h"
#include "kit/dvc/format/yaml.h"
#include "twinproof/error.h"

namespace twinproof::dvc {
namespace fs = std::filesystem;
namespace {

[[noreturn]] void refuse_node(const Yaml& node, const std::string& why) {
  throw Error(fmt::format("line {}: {}", node.line, base::one_line(why)));
}

/// dvc refuses an unknown key too, and a misspelt `remote` would send data to the wrong place.
void require_keys(const Yaml& map, const std::vector<std::string>& known) {
  for (size_t i = 0; i < map.children.size(); i += 2) {
    if (const Yaml& key = map.children[i]; std::ranges::count(known, key.scalar) == 0)
      refuse_node(key, fmt::format("unknown key '{}'; {}", key.scalar, base::suggest(key.scalar, known)));
  }
}

/// Returns "" if the key is absent or null.
std::string text_at(const Yaml& map, const char* key) {
  const Yaml* value = map.find(key);
  if (value == nullptr || value->is_null()) return "";
  if (value->kind != Yaml::Kind::kScalar || value->scalar.find('\0') != std::string::npos)
    refuse_node(*value, fmt::format("'{}' must be one plain value", key));
  return value->scalar;
}

bool flag_at(const Yaml& map, const char* key, bool otherwise) {
  const std::string text = text_at(map, key);
  if (text.empty()) return otherwise;
  if (text == "true" || text == "True" || text == "TRUE") return true;
  if (text == "false" || text == "False" || text == "FALSE") return false;
  refuse_node(*map.find(key), fmt::format("'{}' must be true or false, not '{}'", key, text));
}

std::optional<uint64_t> count_at(const Yaml& map, const char* key) {
  const std::string text = text_at(map, key);
  const auto count = base::parse_number<uint64_t>(text);
  if (!count && !text.empty())
    refuse_node(*map.find(key), fmt::format("'{}' must be a whole number, not '{}'", key, text));
  return count;
}

Output read_output(const Yaml& map) {
  Output output{.path = text_at(map, "path")};
  if (output.path.empty()) refuse_node(map, "an output needs a 'path'");
  require_keys(map, {"path",  "md5",   "size",       "hash", "remote",   "isexec", "nfiles",
                     "push",  "cache", "desc",       "meta", "persist",  "type",   "labels",
                     "cloud", "files", "version_id", "etag", "checksum", "metric", "plot"});
  output.md5 = text_at(map, "md5");
  if (!output.md5.empty() && !is_md5(output.md5.substr(0, output.md5.size() - (output.is_folder() ? 4 : 0))))
    refuse_node(*map.find("md5"), fmt::format("'{}' is not an md5: 32 digits from 0-9 and a-f", output.md5));
  const std::string hash = text_at(map, "hash");
  if (!hash.empty() && hash != "md5")
    refuse_node(*map.find("hash"), fmt::format("the hash '{}' is not md5", hash));
  if (hash.empty() && !output.md5.empty()) output.hashing = Hashing::kLegacyMd5;
  output.size = count_at(map, "size");
  output.file_count = count_at(map, "nfiles");
  output.is_executable = flag_at(map, "isexec", false);
  output.remote = text_at(map, "remote");
  output.is_pushed = flag_at(map, "push", true);
  output.is_cached = flag_at(map, "cache", true);
  return output;
}

}  // namespace

bool is_md5(std::string_view text) {
  return text.size() == 32 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

Pointer Pointer::read(const fs::path& file) {
  std::string text;
  stream_file(file, [&](std::string_view bytes) { text += bytes; });
  return Pointer(file, std::move(text));
}

Pointer::Pointer(fs::path file, std::string text) : file_(std::move(file)), text_(std::move(text)) {
  try {
    const Yaml root = parse_yaml(text_);
    const Yaml* list = root.find("outs");
    if (list == nullptr || (list->kind != Yaml::Kind::kList && !list->is_null()))
      refuse_node(list != nullptr ? *list : root, "a pointer needs a list named 'outs'");
    require_keys(root, {"outs", "desc", "meta", "md5", "wdir", "deps", "frozen", "locked", "always_changed"});
    folder_ = (fs::absolute(file_).parent_path() / text_at(root, "wdir")).lexically_normal();
    std::vector<fs::path> seen;
    for (const Yaml& item : list->children) {
      outputs_.push_back(read_output(item));
      seen.push_back(location(outputs_.back()));
      if (std::ranges::count(seen, seen.back()) > 1)
        refuse_node(item, fmt::format("'{}' is listed twice", outputs_.back().path));
    }
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", file_.string(), error.what()));
  }
}

fs::path Pointer::location(const Output& output) const {
  if (output.path.find('/') == std::string::npos && !output.path.ends_with('.')) return folder_ / output.path;
  const fs::path path = (folder_ / output.path).lexically_normal();
  return path.has_filename() ? path : path.parent_path();
}

Output Pointer::output_at(const fs::path& data) const {
  const fs::path wanted = fs::absolute(data).lexically_normal();
  const auto found =
      std::ranges::find(outputs_, wanted, [&](const Output& output) { return location(output); });
  return found != outputs_.end() ? *found : Output{.path = wanted.lexically_relative(folder_)};
}

Pointer Pointer::with(const std::vector<Output>& outputs) const {
  if (outputs == outputs_) return *this;
  try {
    Pointer edited(file_, edit_pointer(text_, outputs_, outputs));
    if (std::ranges::is_permutation(edited.outputs_, outputs)) return edited;
  } catch (const Error& error) {
    throw Error(fmt::format("{} cannot be rewritten: {}", file_.string(), error.what()));
  }
  throw Error(fmt::format("{} cannot be rewritten: write 'outs' with one key on each line", file_.string()));
}

void Pointer::save() const { base::replace_text(file_, text_); }

std::vector<Output> outputs_for(const Pointer& pointer, const std::vector<fs::path>& data,
                                const std::string& remote) {
  std::vector<Output> outputs;
  for (const fs::path& file : data) {
    Output output = pointer.output_at(file);
    if (!remote.empty()) {
      output.remote = remote;
    } else if (!pointer.outputs().empty() && std::ranges::count(pointer.outputs(), output) == 0) {
      output.remote = pointer.outputs().front().remote;
    }
    outputs.push_back(std::move(output));
  }
  return outputs;
}

void write_pointer(const fs::path& file, const std::vector<fs::path>& data) {
  const Pointer old = fs::exists(file) ? Pointer::read(file) : Pointer(file);
  std::vector<Output> outputs = outputs_for(old, data, "");
  for (Output& output : outputs) {
    const fs::path path = old.location(output);
    if (output.hashing == Hashing::kMd5 || md5_of_file(path, output.hashing) != output.md5) {
      output.md5 = md5_of_file(path);
      output.hashing = Hashing::kMd5;
    }
    output.size = fs::file_size(path);
  }
  old.with(outputs).save();
}

}  // namespace twinproof::dvc

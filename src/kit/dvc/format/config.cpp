#include "kit/dvc/format/config.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/ascii.h"
#include "base/encoding.h"
#include "base/files.h"
#include "base/staged_file.h"
#include "base/text.h"
#include "kit/dvc/format/ignore.h"
#include "twinproof/error.h"

namespace twinproof::dvc {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view kNameCharacters = "abcdefghijklmnopqrstuvwxyz0123456789._-";
constexpr std::string_view kRemotePrefix = "remote \"";

std::string remote_section(const std::string& name) {
  return fmt::format("{}{}\"", kRemotePrefix, base::lower_case(name));
}

/// Returns a value without its quotes, or else without a comment after it.
std::optional<std::string> dvc_value(std::string_view text) {
  if (!text.starts_with('"') && !text.starts_with('\''))
    return std::string(base::trim(text.substr(0, text.find('#'))));
  const size_t close = text.find(text[0], 1);
  if (close == std::string_view::npos) return std::nullopt;
  const std::string_view rest = base::trim(text.substr(close + 1));
  if (!rest.empty() && !rest.starts_with('#')) return std::nullopt;
  return std::string(text.substr(1, close - 1));
}

std::optional<std::string> section_name(std::string_view line, Dialect dialect) {
  const size_t close = line.find(']');
  if (close == std::string_view::npos) return std::nullopt;
  const std::string_view inside = base::trim(line.substr(1, close - 1));
  if (dialect == Dialect::kAws) return std::string(inside);
  return dvc_value(base::lower_case(inside));
}

}  // namespace

std::string variable(const char* name, const std::string& otherwise) {
  const std::string value = base::environment(name).value_or("");
  return value.empty() ? otherwise : value;
}

void Section::set(const std::string& key, std::string value, const fs::path& file) {
  settings_[key] = {std::move(value), file};
}

std::string Section::text(const std::string& key) const {
  const auto found = settings_.find(key);
  return found == settings_.end() ? "" : found->second.value;
}

bool Section::flag(const std::string& key, bool otherwise) const {
  const std::string value = base::lower_case(text(key));
  if (value.empty()) return otherwise;
  if (value != "true" && value != "false")
    throw Error(fmt::format("{}: '{}' must be true or false", settings_.at(key).file.string(), key));
  return value == "true";
}

fs::path Section::path(const std::string& key) const {
  std::string value = text(key);
  if (value.empty()) return {};
  if (value.starts_with("~/")) value.replace(0, 1, variable("HOME"));
  return (settings_.at(key).file.parent_path() / value).lexically_normal();
}

void Section::require_only(const std::vector<std::string>& known) const {
  for (const auto& [key, setting] : settings_) {
    if (std::ranges::count(known, key) == 0)
      throw Error(fmt::format("{}: the setting '{}' is not supported; {}", setting.file.string(), key,
                              base::suggest(key, known)));
  }
}

void read_ini(const fs::path& file, Dialect dialect, Sections& sections) {
  if (std::error_code unreadable; !fs::exists(file, unreadable)) return;
  std::string text = base::decode_text(base::read_file(file));
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  Section* section = nullptr;
  size_t number = 0;
  size_t key_indent = std::string::npos;
  std::string outer_key;
  for (const std::string& whole : base::split(text, '\n')) {
    ++number;
    const std::string_view line = base::trim(whole);
    if (line.empty() || line.starts_with('#') || line.starts_with(';')) continue;
    const auto require = [&](bool is_right) {
      if (!is_right)
        throw Error(fmt::format("{}: line {}: expected [section] or key = value", file.string(), number));
    };
    const size_t indent = line.data() - whole.data();
    const bool is_indented = dialect == Dialect::kAws && indent > key_indent;
    if (is_indented && !section->text(outer_key).empty()) {
      section->set(outer_key, fmt::format("{} {}", section->text(outer_key), line), file);
      continue;
    }
    if (line.starts_with('[') && !is_indented) {
      const std::optional<std::string> name = section_name(line, dialect);
      require(name.has_value());
      section = &sections[*name];
      key_indent = std::string::npos;
      continue;
    }
    const size_t equals = line.find_first_of(dialect == Dialect::kAws ? "=:" : "=");
    require(section != nullptr && equals != std::string_view::npos);
    const std::string_view rest = base::trim(line.substr(equals + 1));
    const std::optional<std::string> value = dialect == Dialect::kDvc ? dvc_value(rest) : std::string(rest);
    require(value.has_value());
    // Messages name keys, so a line that lacks its = must not make one of a secret that has an =.
    const std::string key = base::lower_case(base::trim(line.substr(0, equals)));
    require(key.find_first_not_of(kNameCharacters) == std::string::npos);
    section->set(is_indented ? fmt::format("{}.{}", outer_key, key) : key, *value, file);
    if (is_indented) continue;
    key_indent = indent;
    outer_key = key;
  }
}

Config::Config(const fs::path& root) {
  const std::string system = base::split(variable("XDG_CONFIG_DIRS", "/etc/xdg"), ':').front() + "/dvc";
  const std::string user = variable("XDG_CONFIG_HOME", variable("HOME") + "/.config") + "/dvc";
  for (const fs::path& file : {fs::path(variable("DVC_SYSTEM_CONFIG_DIR", system)) / "config",
                               fs::path(variable("DVC_GLOBAL_CONFIG_DIR", user)) / "config",
                               root / ".dvc/config", root / ".dvc/config.local"}) {
    read_ini(file, Dialect::kDvc, sections_);
  }
  sections_.try_emplace("core");
  const fs::path named = sections_["cache"].path("dir");
  cache_folder_ = named.empty() ? root / ".dvc/cache" : named;
}

std::string Config::default_remote() const { return base::lower_case(sections_.at("core").text("remote")); }

bool Config::shares_cache() const {
  return base::lower_case(sections_.at("cache").text("shared")) == "group";
}

std::vector<std::string> Config::remote_names() const {
  std::vector<std::string> names;
  for (const auto& [name, section] : sections_) {
    if (name.starts_with(kRemotePrefix))
      names.push_back(name.substr(kRemotePrefix.size(), name.size() - kRemotePrefix.size() - 1));
  }
  return names;
}

const Section& Config::remote(const std::string& name) const {
  if (const auto found = sections_.find(remote_section(name)); found != sections_.end()) return found->second;
  const std::vector<std::string> names = remote_names();
  if (names.empty()) throw Error("no remote is set up; `twinproof bundle init FOLDER` makes one");
  if (name.empty())
    throw Error(fmt::format("there is no default remote; give -r and one of: {}", fmt::join(names, ", ")));
  throw Error(fmt::format(".dvc/config has no remote '{}'; {}", name, base::suggest(name, names)));
}

void add_remote(const fs::path& root, const std::string& name, const std::string& url) {
  if (name.empty() || name.find_first_not_of(kNameCharacters) != std::string::npos)
    throw Error(fmt::format("the name of a remote has small letters, digits and . _ -, unlike '{}'", name));
  if (base::one_line(url) != url || url.find('"') != std::string::npos)
    throw Error("the path of a remote can have no \" and no control character");
  const Config config(root);
  const fs::path file = root / ".dvc/config";
  std::string text = fs::exists(file) ? base::read_file(file) : "";
  base::require_utf8(text);
  if (!text.empty() && !text.ends_with('\n')) text += '\n';

  if (std::ranges::count(config.remote_names(), name) == 0) {
    const bool needs_quotes = url.find_first_of("#,'") != std::string::npos || base::trim(url) != url;
    text +=
        fmt::format("['{0}']\n    url = {1}{2}{1}\n", remote_section(name), needs_quotes ? "\"" : "", url);
  } else if (config.remote(name).text("url") != url) {
    throw Error(fmt::format("the remote '{}' exists with another url; give another name with -r", name));
  }
  if (config.default_remote().empty()) {
    std::vector<std::string> lines = base::split(base::without_bom(text), '\n');
    auto core = std::ranges::find_if(
        lines, [](const std::string& line) { return base::trim(line).starts_with("[core]"); });
    if (core == lines.end()) core = lines.insert(lines.begin(), "[core]");
    lines.insert(core + 1, "    remote = " + name);
    text = fmt::to_string(fmt::join(lines, "\n"));
  }
  edit_gitignore(root / ".dvc", {"/config.local", "/tmp", "/cache"}, {});
  base::replace_text(file, text);
}

}  // namespace twinproof::dvc

#include "kit/compare/read/formats.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/ascii.h"
#include "base/text.h"
#include "twinproof/error.h"

namespace twinproof::compare {
namespace {

using namespace std::string_view_literals;
using enum Format;

bool is_table(Format format) { return format == kCsv || format == kTsv || format == kTxt; }

std::optional<Format> by_extension(const std::filesystem::path& file) {
  const std::string extension = base::lower_case(file.extension().native());
  for (const Format format : {kJson, kXml, kCsv, kTsv, kNpy, kNpz, kSafetensors}) {
    if (extension == "." + name_of(format)) return format;
  }
  return std::nullopt;
}

/// Recognises the signatures that no raw tensor has by chance.
std::optional<Format> by_signature(std::string_view bytes) {
  if (bytes.starts_with("\x93NUMPY")) return kNpy;
  // The name of an archive's first member starts at byte 30, and its length is at byte 26.
  if (bytes.starts_with("PK\3\4") && bytes.size() > 30 &&
      bytes.substr(30, static_cast<uint8_t>(bytes[26]) + 256 * static_cast<uint8_t>(bytes[27]))
          .ends_with("/data.pkl")) {
    return kPt;
  }
  if (bytes.starts_with('\x80') && bytes.substr(0, 24).find(kLegacyPtSignature) != std::string_view::npos)
    return kPt;
  if ((bytes.starts_with("PK\3\4") && bytes.substr(0, 1024).find(".npy") != std::string_view::npos) ||
      (bytes.starts_with("PK\5\6") && bytes.size() == 22)) {
    return kNpz;
  }
  if (bytes.size() > 10 && bytes.substr(4, 6) == "\0\0\0\0{\""sv) return kSafetensors;
  return std::nullopt;
}

std::optional<Format> by_first_words(std::string_view bytes) {
  const std::string_view text = base::trim(base::without_bom(bytes.substr(0, 4096)));
  if (std::ranges::any_of(text, [](unsigned char c) { return c < ' ' && std::isspace(c) == 0; }))
    return std::nullopt;
  if (text.starts_with("<VMAF") || text.starts_with("<?xml")) return kXml;
  if (text.starts_with('{') || text.starts_with('[')) return kJson;
  if (text.starts_with("Frame,")) return kCsv;
  return std::nullopt;
}

}  // namespace

std::string name_of(Format format) { return base::split(kFormatNames, ' ')[static_cast<size_t>(format)]; }

Format parse_format(std::string_view name) {
  const std::vector<std::string> names = base::split(kFormatNames, ' ');
  const auto found = std::ranges::find(names, name);
  if (found == names.end())
    throw Error(fmt::format("unknown format '{}'; {}", name, base::suggest(name, names)));
  return static_cast<Format>(found - names.begin());
}

Format format_of(const std::filesystem::path& file, std::string_view bytes, const Reading& reading) {
  if (reading.format == kBytes) return kBytes;
  if (bytes.empty()) throw Error("the file is empty");
  if (bytes.starts_with("version https://git-lfs"))
    throw Error("this is a Git LFS pointer, not the data; run git lfs pull");
  if (reading.format == kFolder) throw Error("this is a file, not a folder");
  const std::optional<Format> said = reading.format != kAuto ? reading.format : by_extension(file);
  // Other programs use these extensions too, so they count only for an archive.
  const std::string extension = base::lower_case(file.extension().native());
  if (!said && (extension == ".pt" || extension == ".pth") && bytes.starts_with("PK\3\4") &&
      !by_signature(bytes))
    return kPt;
  const bool may_be_raw = said == kRaw || (!said && reading.type);
  std::optional<Format> seen = by_signature(bytes);
  if (!seen && !may_be_raw) seen = by_first_words(bytes);
  // A table's first cell may start with anything.
  const bool is_table_anyway =
      said && is_table(*said) && (seen == kCsv || (seen == kJson && bytes.find('{') > 3));
  if (said && seen && said != seen && !is_table_anyway) {
    throw Error(
        fmt::format("it is {} {}, but holds {}; {}", reading.format != kAuto ? "to be read as" : "named as",
                    name_of(*said), name_of(*seen),
                    reading.format != kAuto ? "correct the format" : "rename it, or name the format"));
  }
  return said.value_or(seen.value_or(may_be_raw ? kRaw : kBytes));
}

}  // namespace twinproof::compare

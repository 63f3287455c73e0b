// The kinds of result file, and how to tell them apart.
#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include "compare/tensor.h"

namespace twinproof::compare {

enum class Format : uint8_t {
  kAuto,
  kJson,
  kXml,
  kCsv,
  kTsv,
  kTxt,
  kNpy,
  kNpz,
  kSafetensors,
  kPt,
  kRaw,
  kBytes,
  kFolder
};

/// In the order of Format, as flags and ledgers name them.
constexpr std::string_view kFormatNames = "auto json xml csv tsv txt npy npz safetensors pt raw bytes folder";

/// The integer that is pickled first in the format of torch.save that is no zip archive.
constexpr std::string_view kLegacyPtSignature = "\x6C\xFC\x9C\x46\xF9\x20\x6A\xA8\x50\x19";

std::string name_of(Format format);
/// Throws, listing the names.
Format parse_format(std::string_view name);

/// How to read one side. The layout is for a raw file, which does not state its own.
struct Reading {
  Format format = Format::kAuto;
  std::optional<ElementType> type;
  std::optional<Shape> shape;  // none for one axis that fills the file
  Shape strides;               // in elements; none for packed
};

struct Source {
  std::filesystem::path path;
  Reading reading = {};
};

/// The format of a file with these bytes: the one asked for, or else the one of its name or its first bytes,
/// or else raw or bytes. Throws if it is empty, or if it is plainly something other than it is said to be.
Format format_of(const std::filesystem::path& file, std::string_view bytes, const Reading& reading);

}  // namespace twinproof::compare

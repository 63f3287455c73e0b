#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include "kit/compare/core/tensor.h"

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

/// The names that flags and ledgers use, in the order of Format.
constexpr std::string_view kFormatNames = "auto json xml csv tsv txt npy npz safetensors pt raw bytes folder";

/// The older format of torch.save, which is not a zip archive, starts by pickling this integer.
constexpr std::string_view kLegacyPtSignature = "\x6C\xFC\x9C\x46\xF9\x20\x6A\xA8\x50\x19";

std::string name_of(Format format);
/// Throws for an unknown name, listing the valid ones.
Format parse_format(std::string_view name);

/// Says how to read one side. The layout is for a raw file, which does not state its own.
struct Reading {
  Format format = Format::kAuto;
  std::optional<ElementType> type;
  std::optional<Shape> shape;  // Without a shape, one axis fills the file.
  Shape strides;               // These count elements, and are empty for a packed tensor.
};

struct Source {
  std::filesystem::path path;
  Reading reading = {};
};

/// Returns the format asked for, or else that of the file's name or first bytes, or else raw or bytes. Throws
/// if the file is empty, or if it is plainly something other than it is said to be.
Format format_of(const std::filesystem::path& file, std::string_view bytes, const Reading& reading);

}  // namespace twinproof::compare

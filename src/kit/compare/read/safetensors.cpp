// A .safetensors file is the length of a JSON header, that header, and the tensors' bytes back to back.
#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/json.h"
#include "base/text.h"
#include "kit/compare/read/recoding.h"
#include "kit/compare/read/tensor_files.h"
#include "twinproof/error.h"

namespace twinproof::compare {
namespace {

Shape whole_numbers(const base::Json& entry, const char* member) {
  const auto is_whole = [](const base::Json& item) {
    return item.is_number_unsigned() && item.get<int64_t>() >= 0;
  };
  if (!entry.contains(member) || !entry[member].is_array() || !std::ranges::all_of(entry[member], is_whole))
    throw Error(fmt::format("its {} is no list of whole numbers", member));
  return entry[member].get<Shape>();
}

std::optional<NarrowFloat> narrow_float(std::string_view dtype) {
  if (dtype == "F4") return kE2m1;
  if (dtype == "F6_E2M3") return kE2m3;
  if (dtype == "F6_E3M2") return kE3m2;
  return std::nullopt;
}

/// Adds the range of the member's bytes to `ranges`.
Member member_in(const MappedBytes& data, base::Json entry, std::vector<Shape>& ranges) {
  // The library also takes the three members as a list.
  if (entry.is_array() && entry.size() == 3)
    entry = {{"dtype", entry[0]}, {"shape", entry[1]}, {"data_offsets", entry[2]}};
  if (!entry.contains("dtype") || !entry["dtype"].is_string()) throw Error("it has no dtype");
  const std::string dtype = entry["dtype"];
  const std::optional<NarrowFloat> narrow = narrow_float(dtype);
  const bool is_scale = dtype == "F8_E8M0";
  const bool is_complex = dtype == "C64";
  const ElementType type = narrow || is_scale ? ElementType::kUint8
                           : is_complex       ? ElementType::kFp32
                                              : parse_element_type(dtype);
  const Shape shape = whole_numbers(entry, "shape");
  Shape stored = shape;
  if (is_complex) stored.push_back(2);
  if (narrow) {
    const int64_t count = packed_bytes(type, shape);
    if (count % 8 * narrow->bits % 8 != 0)
      throw Error(fmt::format("{} {} does not fill whole bytes", dtype, bracketed(shape)));
    stored = {count / 8 * narrow->bits + count % 8 * narrow->bits / 8};
  }
  const Shape& range = ranges.emplace_back(whole_numbers(entry, "data_offsets"));
  if (range.size() != 2 || range[1] - range[0] != packed_bytes(type, stored)) {
    throw Error(fmt::format("{} {} takes {} bytes, but its data_offsets are {}", base::one_line(dtype),
                            bracketed(shape), packed_bytes(type, stored), bracketed(range)));
  }
  if (range[1] > std::ssize(data.bytes))
    throw Error(fmt::format("it ends at byte {} of the data, but the file has only {}; it is truncated",
                            range[1], data.bytes.size()));
  Tensor tensor = Tensor::of({data.bytes.data() + range[0], type, stored});
  tensor.owner = data.owner;
  tensor.is_complex = is_complex;
  return {[=] { return narrow     ? widened(tensor, *narrow, shape)
                       : is_scale ? scales_of(tensor)
                                  : tensor; },
          "", is_scale};
}

}  // namespace

TensorSet read_safetensors(const MappedBytes& file) {
  const std::string_view bytes = file.bytes;
  uint64_t length = 0;
  if (bytes.size() <= sizeof length) throw Error("it is truncated inside its header");
  if (!base::trim(bytes.substr(sizeof length, kLongestSafetensorsHeader)).starts_with('{'))
    throw Error("it is no .safetensors file: no JSON header follows its first 8 bytes");
  std::memcpy(&length, bytes.data(), sizeof length);
  if (length > bytes.size() - sizeof length)
    throw Error(fmt::format("it declares a header of {} bytes, but has only {}; it is truncated", length,
                            bytes.size()));
  if (length > kLongestSafetensorsHeader)
    throw Error(fmt::format("its header is longer than the limit of {} bytes", kLongestSafetensorsHeader));

  const base::Json header = base::parse_json(bytes.substr(sizeof length, length));
  const std::string_view data = bytes.substr(sizeof length + length);
  TensorSet tensors;
  std::vector<Shape> ranges;
  for (auto entry = header.begin(); entry != header.end(); ++entry) {
    if (entry.key() == "__metadata__") continue;
    try {
      tensors[entry.key()] = member_in({data, file.owner}, *entry, ranges);
    } catch (const Error& error) {
      throw Error(fmt::format("{}: {}", base::one_line(entry.key()), error.what()));
    }
  }
  ranges.push_back({std::ssize(data), std::ssize(data)});
  std::ranges::sort(ranges);
  int64_t end = 0;
  for (const Shape& range : ranges) {
    if (range[0] != end)
      throw Error(fmt::format("byte {} of its data belongs to {}", std::min(range[0], end),
                              range[0] > end ? "no tensor" : "two tensors"));
    end = range[1];
  }
  return tensors;
}

}  // namespace twinproof::compare

// A .safetensors file is the length of a JSON header, that header, and the tensors' bytes back to back.
#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "compare/tensor_files.h"
#include "host/json.h"
#include "host/text.h"
#include "twinproof/error.h"

namespace twinproof::compare {
namespace {

Shape whole_numbers(const host::Json& entry, const char* member) {
  const auto is_whole = [](const host::Json& item) {
    return item.is_number_unsigned() && item.get<int64_t>() >= 0;
  };
  if (!entry.contains(member) || !entry[member].is_array() || !std::ranges::all_of(entry[member], is_whole))
    throw Error(fmt::format("its {} is no list of whole numbers", member));
  return entry[member].get<Shape>();
}

/// Adds the range of its bytes to `ranges`.
Tensor tensor_in(std::string_view data, const host::Json& entry, std::vector<Shape>& ranges) {
  if (!entry.contains("dtype") || !entry["dtype"].is_string()) throw Error("it has no dtype");
  const ElementType type = parse_element_type(entry["dtype"].get<std::string>());
  const Shape shape = whole_numbers(entry, "shape");
  const Shape& range = ranges.emplace_back(whole_numbers(entry, "data_offsets"));
  if (range.size() != 2 || range[1] - range[0] != packed_bytes(type, shape)) {
    throw Error(fmt::format("{} {} takes {} bytes, but its data_offsets are {}", numeric::info_of(type).name,
                            bracketed(shape), packed_bytes(type, shape), bracketed(range)));
  }
  if (range[1] > std::ssize(data))
    throw Error(fmt::format("it ends at byte {} of the data, but the file has only {}; it is truncated",
                            range[1], data.size()));
  return Tensor::of({data.data() + range[0], type, shape});
}

}  // namespace

TensorSet read_safetensors(const host::MappedFile& file) {
  const std::string_view bytes = file.bytes();
  uint64_t length = 0;
  if (bytes.size() <= sizeof length) throw Error("it is truncated inside its header");
  if (bytes[sizeof length] != '{')
    throw Error("it is no .safetensors file: no JSON header follows its first 8 bytes");
  std::memcpy(&length, bytes.data(), sizeof length);
  if (length > bytes.size() - sizeof length)
    throw Error(fmt::format("it declares a header of {} bytes, but has only {}; it is truncated", length,
                            bytes.size()));
  if (length > kLongestTensorHeader)
    throw Error(fmt::format("its header is longer than the limit of {} bytes", kLongestTensorHeader));

  const host::Json header = host::parse_json(bytes.substr(sizeof length, length));
  const std::string_view data = bytes.substr(sizeof length + length);
  TensorSet tensors;
  std::vector<Shape> ranges;
  for (auto entry = header.begin(); entry != header.end(); ++entry) {
    if (entry.key() == "__metadata__") continue;
    try {
      Tensor tensor = tensor_in(data, *entry, ranges);
      tensor.owner = file.owner();
      tensors[entry.key()] = [tensor] { return tensor; };
    } catch (const Error& error) {
      throw Error(fmt::format("{}: {}", host::one_line(entry.key()), error.what()));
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

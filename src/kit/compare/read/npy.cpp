// This reads NumPy's .npy files, versions 1 to 3, and zip archives of them.
#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/text.h"
#include "kit/compare/read/tensor_files.h"
#include "twinproof/error.h"

namespace twinproof::compare {
namespace {

/// The header is a Python dictionary of a string, a boolean and a tuple of integers.
class NpyHeader {
 public:
  explicit NpyHeader(std::string_view text) : rest_(text) {
    expect('{');
    std::vector<std::string> keys;
    for (bool more = true; more && !next_is('}'); more = take(',')) {
      const std::string& key = keys.emplace_back(quoted());
      expect(':');
      if (key == "descr") {
        if (next_is('['))
          throw Error("it holds records of named fields; save each field as an array of its own");
        type = quoted();
      } else if (key == "fortran_order") {
        const std::string_view flag = word();
        if (flag != "True" && flag != "False") throw damaged();
        is_column_major = flag == "True";
      } else if (key == "shape") {
        read_shape();
      }
    }
    expect('}');
    std::ranges::sort(keys);
    if (keys != std::vector<std::string>{"descr", "fortran_order", "shape"} || !base::trim(rest_).empty())
      throw damaged();
  }

  std::string type;
  bool is_column_major = false;
  Shape shape;

 private:
  Error damaged() const {
    return Error(
        fmt::format("its npy header is damaged, at '{}'", base::one_line(base::trim(rest_).substr(0, 24))));
  }

  bool next_is(char sign) {
    rest_ = base::trim(rest_);
    return rest_.starts_with(sign);
  }

  bool take(char sign) {
    if (!next_is(sign)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void expect(char sign) {
    if (!take(sign)) throw damaged();
  }

  std::string_view until(std::string_view signs) {
    const std::string_view text = rest_.substr(0, rest_.find_first_of(signs));
    rest_.remove_prefix(text.size());
    return text;
  }

  std::string_view word() { return base::trim(until(",)}")); }

  std::string quoted() {
    const char quote = next_is('"') ? '"' : '\'';
    expect(quote);
    const std::string_view text = until({&quote, 1});
    expect(quote);
    return std::string(text);
  }

  void read_shape() {
    expect('(');
    for (bool more = true; more && !next_is(')'); more = take(',')) {
      std::string_view digits = word();
      if (digits.ends_with('L')) digits.remove_suffix(1);  // Python 2 wrote this suffix.
      const auto extent = base::parse_number<int64_t>(digits);
      if (!extent) throw damaged();
      shape.push_back(*extent);
    }
    expect(')');
  }

  std::string_view rest_;
};

/// `code` has no byte order, as in "f4". A complex number is two elements of the returned type.
ElementType npy_type(const std::string& code, std::optional<ElementType> given) {
  const int bytes = base::parse_number<int>(code.substr(std::min<size_t>(code.size(), 1))).value_or(0);
  if (code.starts_with('V') || code == "f1") {
    if (given && numeric::info_of(*given).bytes == bytes) return *given;
    throw Error(
        fmt::format("NumPy saved its elements as {} without a type; name one of that size with --dtype",
                    base::counted(bytes, "byte")));
  }
  if (code == "b1") return ElementType::kBool;
  if (code.starts_with('O')) throw Error("it holds pickled Python objects, not numbers");
  const bool is_complex = code.starts_with('c');
  const auto type =
      bytes > 0 && bytes <= 16 && std::string_view("fiuc").find(code[0]) != std::string_view::npos
          ? find_element_type(fmt::format("{}{}", is_complex ? 'f' : code[0], bytes * (is_complex ? 4 : 8)))
          : std::nullopt;
  if (!type)
    throw Error(
        fmt::format("NumPy's type '{}' is not one that can be compared", base::one_line(code.substr(0, 20))));
  return *type;
}

}  // namespace

Tensor read_npy(const MappedBytes& file, std::optional<ElementType> type) {
  const std::string_view bytes = file.bytes;
  if (!std::string_view("\x93NUMPY").starts_with(bytes.substr(0, 6)))
    throw Error("it is no .npy file: it lacks NumPy's signature");
  const size_t start = bytes.size() > 6 && bytes[6] > 1 ? 12 : 10;
  if (bytes.size() < start) throw Error("it is truncated inside its header");
  if (bytes[6] < 1 || bytes[6] > 3)
    throw Error(fmt::format("it has npy version {:d}, and 1 to 3 can be read", bytes[6]));
  size_t length = 0;
  std::memcpy(&length, bytes.data() + 8, start - 8);
  if (length > bytes.size() - start)
    throw Error(fmt::format("it declares a header of {} bytes, but has only {}; it is truncated", length,
                            bytes.size()));
  if (length > kLongestNpyHeader)
    throw Error(fmt::format("its header is longer than the limit of {} bytes", kLongestNpyHeader));

  NpyHeader header(bytes.substr(start, length));
  const std::string code =
      header.type.substr(std::min(header.type.find_first_not_of("<>|="), header.type.size()));
  std::vector<size_t> order(header.shape.size());
  for (size_t axis = 0; axis < order.size(); ++axis)
    order[axis] = header.is_column_major ? order.size() - 1 - axis : axis;
  if (header.is_column_major) std::ranges::reverse(header.shape);
  if (code.starts_with('c')) {
    order.push_back(order.size());
    header.shape.push_back(2);
  }
  Tensor tensor = tensor_to_end(file, start + length, npy_type(code, type), header.shape);
  tensor.is_big_endian = header.type.starts_with('>');
  tensor = tensor.permuted(order);
  tensor.is_complex = code.starts_with('c');
  return tensor;
}

TensorSet read_npz(const MappedBytes& file, std::optional<ElementType> type) {
  const auto archive = std::make_shared<ZipArchive>(file);
  TensorSet tensors;
  for (const auto& [name, index] : archive->members()) {
    if (!name.ends_with(".npy"))
      throw Error(fmt::format("the archive holds {}, which is no .npy file", name));
    tensors[name.substr(0, name.size() - 4)] = {
        [archive, at = index, type] { return read_npy(archive->read(at), type); }};
  }
  return tensors;
}

}  // namespace twinproof::compare

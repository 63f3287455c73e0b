#include "kit/compare/read/result_file.h"

#include <fmt/format.h>

#include <set>

#include "base/ascii.h"
#include "base/encoding.h"
#include "twinproof/error.h"

namespace twinproof::compare {
namespace {

bool has_extension(const std::filesystem::path& file, const std::set<std::string>& extensions) {
  return extensions.contains(base::lower_case(file.extension().native()));
}

/// A table cannot say whether its one row or column was an axis of its own.
Tensor shaped_like(Tensor table, const Tensor& other) {
  const auto long_extents = [](Shape shape) {
    std::erase(shape, 1);
    return shape;
  };
  if (other.shape.size() > (other.is_complex ? 3U : 2U) ||
      long_extents(table.shape) != long_extents(other.shape))
    return table;
  table.strides = Tensor::of({table.data, table.type, other.shape}).strides;
  table.shape = other.shape;
  return table;
}

}  // namespace

template <class Work>
std::invoke_result_t<Work> ResultFile::naming(const std::string& inside, const Work& work) const {
  try {
    return work();
  } catch (const Error& error) {
    throw Error(
        fmt::format("{}: {}{}{}", source_.path.string(), inside, inside.empty() ? "" : ": ", error.what()));
  }
}

ResultFile::ResultFile(const Source& source)
    : source_(source), file_(MappedBytes::of(base::MappedFile::open(source.path))) {
  naming("", [&] { open(); });
  is_lone_ = set_.size() == 1 && set_.contains("") && set_[""].load;
  for (auto& [name, member] : set_) {
    if (member.load)
      member.load = [this, inside = name, unnamed = member.load] { return naming(inside, unnamed); };
  }
}

void ResultFile::open() {
  const Reading& reading = source_.reading;
  std::filesystem::path name = source_.path.filename();
  const bool is_open = reading.format == Format::kAuto;
  const bool is_named_packed =
      has_extension(name, {".gz", ".bz2", ".xz", ".lzma"}) &&
      has_extension(name.stem(), {"", ".txt", ".dat", ".out", ".csv", ".tsv", ".json", ".xml"});
  if (is_open ? is_named_packed : reading.format <= Format::kTxt) {
    if (const auto unpacked = decompressed(bytes(), kLongestText)) {
      file_ = MappedBytes::of(*unpacked);
      name = name.stem();
    }
  }
  format_ = format_of(name, bytes(), reading);
  if (format_ == Format::kNpz) set_ = read_npz(file_, reading.type);
  if (format_ == Format::kSafetensors) set_ = read_safetensors(file_);
  if (format_ == Format::kPt) set_ = read_pt(file_);

  const bool may_be_table = format_ == Format::kBytes
                                ? !has_extension(name, {".bin", ".raw"})
                                : format_ == Format::kRaw && has_extension(name, {".txt"});
  if (!is_open || !may_be_table || !starts_like_table(bytes())) return;
  const Format otherwise = std::exchange(format_, Format::kTxt);
  try {
    table_ = parse();
    is_found_table_ = true;
  } catch (const Error& error) {
    if (otherwise == Format::kRaw) throw;
    format_ = otherwise;
    table_error_ = error.what();
  }
}

std::string ResultFile::describe() const {
  return fmt::format("{} ({})", source_.path.string(), name_of(format_));
}

Json ResultFile::parse() const {
  if (bytes().size() > kLongestText)
    throw Error(fmt::format("it has {} bytes, and the limit for text is {}; save the numbers as .npy",
                            bytes().size(), kLongestText));
  if (format_ == Format::kXml) return read_vmaf_xml(bytes());
  return format_ == Format::kJson ? read_json(bytes()) : read_table(base::decode_text(bytes()), format_);
}

Json ResultFile::tree() {
  if (table_) return *std::exchange(table_, std::nullopt);
  return naming("", [&] { return parse(); });
}

Tensor ResultFile::tensor(const Tensor* other) {
  if (format_ == Format::kPt) return set_.at("").load();
  const std::optional<Tensor> numbers = is_text() ? as_tensor(tree()) : std::nullopt;
  return naming("", [&] {
    if (format_ == Format::kNpy) return read_npy(file_, source_.reading.type);
    if (is_text() && !numbers)
      throw Error("beside a tensor it must hold only numbers below 2^53, in rows of one length");
    if (numbers) return is_table() && other != nullptr ? shaped_like(*numbers, *other) : *numbers;
    if (!table_error_.empty()) throw Error(table_error_);
    Reading reading = source_.reading;
    if (other != nullptr && !reading.type) reading.type = other->type;
    if (other != nullptr && !reading.shape) reading.shape = other->shape;
    if (!reading.type) throw Error("a raw tensor needs its type; name it with --dtype");
    Tensor raw = read_raw(file_, reading);
    raw.is_complex = other != nullptr && other->is_complex && raw.shape == other->shape;
    return raw;
  });
}

}  // namespace twinproof::compare

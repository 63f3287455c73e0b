#include "kit/compare/read/archive.h"

#include <bzlib.h>
#include <fmt/format.h>
#include <lzma.h>
#include <zip.h>
#include <zlib.h>

#include <algorithm>

#include "base/text.h"
#include "twinproof/error.h"

namespace twinproof::compare {
namespace {

/// Deflate cannot do better than 1032 to 1.
constexpr uint64_t kMostInflation = 1032;

/// zlib, bzip2 and lzma share one interface: `step` returns `end` after a stream, and 0 before that. A file
/// may hold several streams, one after another.
template <class Stream>
base::MappedFile unpack_streams(std::string_view bytes, size_t most, auto start, auto step, int end,
                                auto finish) {
  Stream stream{};
  std::shared_ptr<Stream> open;
  size_t total = 0;
  return base::MappedFile::spool([&](std::span<char> buffer) {
    size_t count = 0;
    while (count == 0 && (open || bytes.find_first_not_of('\0') != std::string_view::npos)) {
      if (!open) {
        if (start(&stream) != 0) throw Error("there is no memory to unpack it");
        open.reset(&stream, finish);
      }
      const size_t offered = std::min(bytes.size(), buffer.size());
      stream.next_in = reinterpret_cast<decltype(stream.next_in)>(const_cast<char*>(bytes.data()));
      stream.avail_in = offered;
      stream.next_out = reinterpret_cast<decltype(stream.next_out)>(buffer.data());
      stream.avail_out = buffer.size();
      const int status = step(&stream);
      bytes.remove_prefix(offered - stream.avail_in);
      count = buffer.size() - stream.avail_out;
      if (status == end) open.reset();
      if (open && (status != 0 || (count == 0 && offered == 0)))
        throw Error("its compressed data is truncated or damaged");
    }
    total += count;
    if (total > most) throw Error(fmt::format("it unpacks to more than {} bytes, the limit for text", most));
    return count;
  });
}

}  // namespace

ZipArchive::ZipArchive(MappedBytes file) : file_(std::move(file)) {
  zip_error_t error;
  zip_error_init(&error);
  source_ = zip_source_buffer_create(file_.bytes.data(), file_.bytes.size(), 0, &error);
  zip_t* archive = source_ != nullptr ? zip_open_from_source(source_, ZIP_RDONLY, &error) : nullptr;
  const std::string problem = zip_error_strerror(&error);
  zip_error_fini(&error);
  if (archive == nullptr) {
    zip_source_free(source_);
    throw Error(file_.bytes.starts_with("PK") ? "its zip archive is truncated or damaged: " + problem
                                              : "it is no zip archive, as its format requires");
  }
  archive_.reset(archive, zip_discard);
  for (zip_int64_t index = 0; index < zip_get_num_entries(archive, 0); ++index) {
    zip_stat_t entry{};
    if (zip_stat_index(archive, index, 0, &entry) != 0) throw Error(zip_strerror(archive));
    const std::string name = base::one_line(entry.name);
    if (name.ends_with('/')) continue;
    if (entry.comp_size > file_.bytes.size() ||
        entry.size / (entry.comp_method == ZIP_CM_STORE ? 1 : kMostInflation) > entry.comp_size) {
      throw Error(fmt::format("{} declares {} bytes, more than the archive can hold", name, entry.size));
    }
    if (!members_.emplace(name, index).second) throw Error(fmt::format("the archive holds {} twice", name));
  }
}

MappedBytes ZipArchive::read(uint64_t index) {
  if (checked_.contains(index)) return {checked_[index], file_.owner};
  zip_stat_t entry{};
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(zip_fopen_index(archive_.get(), index, 0),
                                                               zip_fclose);
  if (!file || zip_stat_index(archive_.get(), index, 0, &entry) != 0)
    throw Error(zip_strerror(archive_.get()));
  uint64_t unpacked = 0;
  const auto next = [&](std::span<char> buffer) {
    const zip_int64_t count = zip_fread(file.get(), buffer.data(), buffer.size());
    if (count < 0) throw Error(fmt::format("it is damaged: {}", zip_file_strerror(file.get())));
    unpacked += count;
    if (unpacked > entry.size) throw Error("it is damaged: it unpacks to more than it declares");
    return static_cast<size_t>(count);
  };
  if (entry.comp_method != ZIP_CM_STORE || entry.size == 0)
    return MappedBytes::of(base::MappedFile::spool(next));

  // libzip has no call for a member's offset, but its source stands just past the byte that it read last.
  char first = 0;
  next({&first, 1});
  const std::string_view bytes =
      file_.bytes.substr(std::min<size_t>(zip_source_tell(source_) - 1, file_.bytes.size()), entry.size);
  // PyTorch can be told to leave every checksum 0.
  if (bytes.size() != entry.size ||
      (entry.crc != 0 &&
       crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()) != entry.crc)) {
    throw Error("it is damaged: its checksum is wrong");
  }
  return {checked_[index] = bytes, file_.owner};
}

std::optional<base::MappedFile> decompressed(std::string_view bytes, size_t most) {
  if (bytes.starts_with("\x1F\x8B")) {
    return unpack_streams<z_stream>(
        bytes, most, [](z_stream* s) { return inflateInit2(s, MAX_WBITS + 16); },  // 16 asks for gzip.
        [](z_stream* s) { return inflate(s, Z_NO_FLUSH); }, Z_STREAM_END, inflateEnd);
  }
  if (bytes.starts_with("BZh")) {
    return unpack_streams<bz_stream>(
        bytes, most, [](bz_stream* s) { return BZ2_bzDecompressInit(s, 0, 0); }, BZ2_bzDecompress,
        BZ_STREAM_END, BZ2_bzDecompressEnd);
  }
  if (bytes.starts_with("\3757zXZ") || bytes.starts_with(std::string_view("]\0\0", 3))) {
    return unpack_streams<lzma_stream>(
        bytes, most, [most](lzma_stream* s) { return lzma_auto_decoder(s, most, 0); },
        [](lzma_stream* s) { return lzma_code(s, LZMA_RUN); }, LZMA_STREAM_END, lzma_end);
  }
  return std::nullopt;
}

}  // namespace twinproof::compare

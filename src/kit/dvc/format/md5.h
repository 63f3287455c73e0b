// dvc names its objects by their MD5, which finds damage but is no defence against forgery.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/hash.h"

struct evp_md_ctx_st;

namespace twinproof::dvc {

using base::Hashing;

/// Hashes bytes that come in pieces of any size, in one of the two MD5 ways.
class Md5 {
 public:
  explicit Md5(Hashing hashing = Hashing::kMd5);

  void add(std::string_view bytes);
  /// Returns 32 lower-case hexadecimal digits. Nothing may be added afterwards.
  std::string finish();

 private:
  void digest(std::string_view bytes);
  void digest_legacy_block();

  Hashing hashing_;
  std::string legacy_block_;
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> state_;
};

std::string md5_of(std::string_view bytes);
std::string md5_of_file(const std::filesystem::path& file, Hashing hashing = Hashing::kMd5);
/// Reads the file only if `hashes` lacks its hash. Returns nothing if there is no such file.
std::optional<std::string> cached_md5(base::FileHashes& hashes, const std::filesystem::path& file,
                                      Hashing hashing);

using Sink = std::function<void(std::string_view)>;

/// Hands a regular file to `sink` in pieces.
void stream_file(const std::filesystem::path& file, const Sink& sink);

}  // namespace twinproof::dvc

// MD5, by which dvc names its objects. It finds damage; it is no defence against forgery.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace twinproof::store {

/// dvc 2 hashed text with CRLF turned into LF, and decided for each block whether it is text.
enum class Hashing : uint8_t { kPlain, kLegacy };

/// The hash of bytes that come in pieces of any size.
class Md5 {
 public:
  explicit Md5(Hashing hashing = Hashing::kPlain);

  void add(std::string_view bytes);
  /// 32 lower-case hexadecimal digits. Nothing may be added afterwards.
  std::string finish();

 private:
  void digest(std::string_view bytes);
  void digest_legacy_block();

  Hashing hashing_;
  std::string legacy_block_;
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> state_;
};

std::string md5_of(std::string_view bytes);
std::string md5_of_file(const std::filesystem::path& file, Hashing hashing = Hashing::kPlain);

using Sink = std::function<void(std::string_view)>;

/// Hands a regular file to `sink` in pieces.
void stream_file(const std::filesystem::path& file, const Sink& sink);

}  // namespace twinproof::store

#include "kit/dvc/format/md5.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/files.h"
#include "twinproof/error.h"

namespace twinproof::dvc {
namespace {

constexpr size_t kLegacyBlock = 1 << 20;
constexpr size_t kLegacySample = 512;

/// dvc takes a block for text if its start has no NUL, and at most 30% of other bytes that text lacks.
bool looks_like_text(std::string_view block) {
  const std::string_view sample = block.substr(0, kLegacySample);
  const size_t odd = std::ranges::count_if(sample, [](unsigned char c) {
    return (c < 32 || c > 126) && std::string_view("\n\r\t\f\b").find(c) == std::string_view::npos;
  });
  return sample.find('\0') == std::string_view::npos && odd * 10 <= sample.size() * 3;
}

void require_openssl(bool succeeded) {
  if (!succeeded) throw Error("OpenSSL could not compute an MD5");
}

}  // namespace

Md5::Md5(Hashing hashing) : hashing_(hashing), state_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  // oneTBB's workers outlive main, so OpenSSL must not take their state apart at exit.
  require_openssl(OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr) == 1);
  require_openssl(state_ && EVP_DigestInit_ex(state_.get(), EVP_md5(), nullptr) == 1);
}

void Md5::digest(std::string_view bytes) {
  require_openssl(EVP_DigestUpdate(state_.get(), bytes.data(), bytes.size()) == 1);
}

void Md5::digest_legacy_block() {
  std::string_view rest = legacy_block_;
  if (looks_like_text(rest)) {
    for (size_t at = 0; (at = rest.find("\r\n")) != std::string_view::npos; rest.remove_prefix(at + 1))
      digest(rest.substr(0, at));
  }
  digest(rest);
  legacy_block_.clear();
}

void Md5::add(std::string_view bytes) {
  if (hashing_ == Hashing::kMd5) return digest(bytes);
  while (!bytes.empty()) {
    const std::string_view piece = bytes.substr(0, kLegacyBlock - legacy_block_.size());
    legacy_block_ += piece;
    bytes.remove_prefix(piece.size());
    if (legacy_block_.size() == kLegacyBlock) digest_legacy_block();
  }
}

std::string Md5::finish() {
  if (!legacy_block_.empty()) digest_legacy_block();
  std::array<unsigned char, 16> hash{};
  require_openssl(EVP_DigestFinal_ex(state_.get(), hash.data(), nullptr) == 1);
  return fmt::format("{:02x}", fmt::join(hash, ""));
}

std::string md5_of(std::string_view bytes) {
  Md5 md5;
  md5.add(bytes);
  return md5.finish();
}

std::string md5_of_file(const std::filesystem::path& file, Hashing hashing) {
  Md5 md5(hashing);
  stream_file(file, [&](std::string_view bytes) { md5.add(bytes); });
  return md5.finish();
}

std::optional<std::string> cached_md5(base::FileHashes& hashes, const std::filesystem::path& file,
                                      Hashing hashing) {
  const std::optional<base::FileVersion> version = base::FileVersion::of(file);
  if (!version) return std::nullopt;
  if (auto md5 = hashes.known(file, *version, hashing)) return md5;
  return hashes.read_with(file, hashing, [&] { return md5_of_file(file, hashing); });
}

void stream_file(const std::filesystem::path& file, const Sink& sink) {
  const auto opened = base::Descriptor::open(file, O_RDONLY | O_NONBLOCK);  // A pipe must not block us.
  if (struct stat status = {}; ::fstat(opened.get(), &status) != 0 || !S_ISREG(status.st_mode))
    throw Error(file.string() + " is not a regular file");
  std::array<char, 1 << 17> block;
  for (ssize_t got = 0; (got = ::read(opened.get(), block.data(), block.size())) != 0;) {
    if (const int code = errno; got < 0 && code != EINTR)
      throw Error("could not read " + file.string(), code);
    if (got > 0) sink({block.data(), static_cast<size_t>(got)});
  }
}

}  // namespace twinproof::dvc

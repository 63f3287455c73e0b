#include "kit/dvc/remote/aws_signature.h"

#include <fmt/format.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include <algorithm>

#include "base/ascii.h"
#include "base/sha256.h"
#include "base/text.h"
#include "twinproof/error.h"

namespace twinproof::dvc {
namespace {

constexpr const char* kUnsignedBody = "UNSIGNED-PAYLOAD";

using Bytes = std::vector<unsigned char>;

Bytes hmac(const Bytes& key, std::string_view text) {
  Bytes digest(SHA256_DIGEST_LENGTH);
  if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
           reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data(),
           nullptr) == nullptr)
    throw Error("OpenSSL could not sign the request");
  return digest;
}

std::string with_single_spaces(std::string_view text) {
  std::string value(base::trim(text));
  value.erase(std::ranges::unique(value, [](char a, char b) { return a == ' ' && b == ' '; }).begin(),
              value.end());
  return value;
}

}  // namespace

std::vector<std::string> signature_of(const base::HttpRequest& request, const AwsKeys& keys,
                                      const std::string& region, const std::string& time) {
  const std::string& url = request.url;
  const size_t host = url.find("://") + 3;
  const size_t path = url.find('/', host);
  const size_t query = std::min(url.find('?', path), url.size());
  std::vector<std::string> added = {"Host: " + url.substr(host, path - host), "x-amz-date: " + time,
                                    fmt::format("x-amz-content-sha256: {}", kUnsignedBody)};
  if (!keys.token.empty()) added.push_back("x-amz-security-token: " + keys.token);

  std::map<std::string, std::string> by_name;
  for (const auto& headers : {request.headers, added}) {
    for (const std::string& header : headers) {
      const size_t colon = header.find(':');
      by_name[base::lower_case(header.substr(0, colon))] = with_single_spaces(header.substr(colon + 1));
    }
  }
  std::string lines;
  std::string names;
  for (const auto& [name, value] : by_name) {
    lines += fmt::format("{}:{}\n", name, value);
    names += (names.empty() ? "" : ";") + name;
  }
  const std::string canonical =
      fmt::format("{}\n{}\n{}\n{}\n{}\n{}", request.method, url.substr(path, query - path),
                  url.substr(std::min(query + 1, url.size())), lines, names, kUnsignedBody);

  const std::vector<std::string> steps = {time.substr(0, 8), region, "s3", "aws4_request"};
  const std::string scope = fmt::to_string(fmt::join(steps, "/"));
  const std::string secret = "AWS4" + keys.secret;
  Bytes key(secret.begin(), secret.end());
  for (const std::string& step : steps) key = hmac(key, step);
  const Bytes signature =
      hmac(key, fmt::format("AWS4-HMAC-SHA256\n{}\n{}\n{}", time, scope, base::sha256(canonical)));
  added.push_back(
      fmt::format("Authorization: AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, Signature={:02x}",
                  keys.id, scope, names, fmt::join(signature, "")));
  return added;
}

}  // namespace twinproof::dvc

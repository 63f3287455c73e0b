#include "host/http.h"

#include <curl/curl.h>
#include <fmt/format.h>

#include <array>

#include "host/shared_library.h"
#include "host/text.h"
#include "twinproof/error.h"
#include "twinproof/version.h"

namespace twinproof::host {
namespace {

constexpr long kHttpPatienceSeconds = 30;  // for a connection, and for the next byte
constexpr long kMostRedirects = 10;

SharedLibrary load_curl() {
  try {
    return SharedLibrary("libcurl.so.4");
  } catch (const Error& error) {
    throw Error(fmt::format("downloading needs libcurl (Debian's libcurl4): {}", error.what()));
  }
}

struct HttpBody {
  size_t most_bytes;
  std::string bytes;
  bool too_long = false;

  /// Taking fewer bytes than were offered ends the transfer.
  static size_t append(char* data, size_t /*one*/, size_t count, void* self) noexcept {
    HttpBody& body = *static_cast<HttpBody*>(self);
    body.too_long = count > body.most_bytes - body.bytes.size();
    if (body.too_long) return 0;
    body.bytes.append(data, count);
    return count;
  }
};

}  // namespace

struct HttpClient::Session {
  SharedLibrary library = load_curl();
  decltype(curl_easy_setopt)* set_option = library.function<decltype(curl_easy_setopt)>("curl_easy_setopt");
  decltype(curl_easy_perform)* perform = library.function<decltype(curl_easy_perform)>("curl_easy_perform");
  decltype(curl_easy_strerror)* describe =
      library.function<decltype(curl_easy_strerror)>("curl_easy_strerror");
  std::array<char, CURL_ERROR_SIZE> reason{};
  std::unique_ptr<CURL, decltype(curl_easy_cleanup)*> handle{
      library.function<decltype(curl_easy_init)>("curl_easy_init")(),
      library.function<decltype(curl_easy_cleanup)>("curl_easy_cleanup")};

  template <class Value>
  void set(CURLoption option, Value value) {
    if (const CURLcode code = set_option(handle.get(), option, value); code != CURLE_OK)
      throw Error(fmt::format("libcurl refuses its option {}: {}", static_cast<int>(option), describe(code)));
  }
};

HttpClient::HttpClient() : session_(std::make_unique<Session>()) {
  Session& s = *session_;
  if (!s.handle) throw Error("libcurl could not start");
  s.set(CURLOPT_ERRORBUFFER, s.reason.data());
  s.set(CURLOPT_USERAGENT, fmt::format("twinproof/{}", kVersion).c_str());
#if CURL_AT_LEAST_VERSION(7, 85, 0)
  s.set(CURLOPT_PROTOCOLS_STR, "http,https");
#else
  s.set(CURLOPT_PROTOCOLS, long{CURLPROTO_HTTP | CURLPROTO_HTTPS});
#endif
  s.set(CURLOPT_FOLLOWLOCATION, 1L);
  s.set(CURLOPT_MAXREDIRS, kMostRedirects);
  s.set(CURLOPT_FAILONERROR, 1L);
  s.set(CURLOPT_CONNECTTIMEOUT, kHttpPatienceSeconds);
  s.set(CURLOPT_LOW_SPEED_LIMIT, 1L);
  s.set(CURLOPT_LOW_SPEED_TIME, kHttpPatienceSeconds);
  s.set(CURLOPT_WRITEFUNCTION, &HttpBody::append);
}

HttpClient::~HttpClient() = default;

std::string HttpClient::get(const std::string& url, size_t most_bytes) {
  Session& s = *session_;
  HttpBody body{most_bytes};
  s.set(CURLOPT_URL, url.c_str());
  s.set(CURLOPT_WRITEDATA, &body);
  const CURLcode code = s.perform(s.handle.get());
  if (body.too_long) throw Error(fmt::format("the server sends more than {} bytes", most_bytes));
  if (code != CURLE_OK) throw Error(one_line(s.reason[0] != '\0' ? s.reason.data() : s.describe(code)));
  return std::move(body.bytes);
}

}  // namespace twinproof::host

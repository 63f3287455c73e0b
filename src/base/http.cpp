#include "base/http.h"

// The library at run time may be older than its headers, so we keep to the options of 7.68.
#define CURL_DISABLE_DEPRECATION
#include <curl/curl.h>
#include <fmt/format.h>

#include <array>
#include <exception>

#include "base/ascii.h"
#include "base/shared_library.h"
#include "base/text.h"
#include "twinproof/error.h"
#include "twinproof/version.h"

namespace twinproof::base {
namespace {

constexpr long kHttpPatienceSeconds = 30;  // This limits the wait for a connection, and for the next byte.
constexpr long kMostRedirects = 10;
constexpr size_t kMostKeptBytes = 1 << 16;

SharedLibrary load_curl() {
  try {
    return SharedLibrary("libcurl.so.4");
  } catch (const Error& error) {
    throw Error(fmt::format("downloading needs libcurl (Debian's libcurl4): {}", error.what()));
  }
}

/// One request under way. Its functions are libcurl's callbacks, which no exception may cross.
struct HttpExchange {
  const HttpRequest& request;
  HttpResponse response;
  uint64_t sent = 0;
  std::exception_ptr thrown;

  template <class Work>
  static size_t guarded(void* self, size_t to_stop, Work work) noexcept {
    HttpExchange& exchange = *static_cast<HttpExchange*>(self);
    try {
      return work(exchange);
    } catch (...) {
      exchange.thrown = std::current_exception();
      return to_stop;
    }
  }

  static size_t on_header(char* data, size_t /*one*/, size_t count, void* self) noexcept {
    return guarded(self, 0, [&](HttpExchange& e) {
      const std::string_view line(data, count);
      if (line.starts_with("HTTP/")) {  // A new status line follows a redirect or a "100 Continue".
        e.response = {.status = parse_number<int>(line.substr(line.find(' ') + 1, 3)).value_or(0)};
      } else if (const size_t colon = line.find(':'); colon != std::string_view::npos) {
        e.response.headers[lower_case(line.substr(0, colon))] = trim(line.substr(colon + 1));
      }
      return count;
    });
  }

  static size_t on_body(char* data, size_t /*one*/, size_t count, void* self) noexcept {
    return guarded(self, 0, [&](HttpExchange& e) {
      if (e.request.receive && e.response.succeeded()) {
        e.request.receive(e.response.status, {data, count});
      } else if (e.response.body.size() < kMostKeptBytes) {
        e.response.body.append(data, count);
      }
      return count;
    });
  }

  static size_t on_read(char* data, size_t /*one*/, size_t room, void* self) noexcept {
    return guarded(self, CURL_READFUNC_ABORT, [&](HttpExchange& e) {
      const size_t wanted = std::min<uint64_t>(room, e.request.body_size - e.sent);
      const size_t given = wanted == 0 ? 0 : e.request.body(e.sent, {data, wanted});
      e.sent += given;
      return given;
    });
  }

  /// libcurl starts again by itself when a kept connection turns out to be closed.
  static int on_seek(void* self, curl_off_t offset, int /*from_the_start*/) noexcept {
    static_cast<HttpExchange*>(self)->sent = offset;
    return CURL_SEEKFUNC_OK;
  }
};

bool is_lasting_failure(CURLcode code) {
  return code == CURLE_UNSUPPORTED_PROTOCOL || code == CURLE_URL_MALFORMAT ||
         code == CURLE_TOO_MANY_REDIRECTS || code == CURLE_PEER_FAILED_VERIFICATION ||
         code == CURLE_SSL_CACERT_BADFILE;
}

}  // namespace

struct HttpClient::Session {
  SharedLibrary library = load_curl();
  decltype(curl_easy_setopt)* set_option = library.function<decltype(curl_easy_setopt)>("curl_easy_setopt");
  decltype(curl_easy_perform)* perform = library.function<decltype(curl_easy_perform)>("curl_easy_perform");
  decltype(curl_easy_strerror)* describe =
      library.function<decltype(curl_easy_strerror)>("curl_easy_strerror");
  decltype(curl_easy_reset)* reset = library.function<decltype(curl_easy_reset)>("curl_easy_reset");
  decltype(curl_slist_append)* append = library.function<decltype(curl_slist_append)>("curl_slist_append");
  std::unique_ptr<curl_slist, decltype(curl_slist_free_all)*> headers{
      nullptr, library.function<decltype(curl_slist_free_all)>("curl_slist_free_all")};
  std::array<char, CURL_ERROR_SIZE> reason{};
  std::unique_ptr<CURL, decltype(curl_easy_cleanup)*> handle{
      library.function<decltype(curl_easy_init)>("curl_easy_init")(),
      library.function<decltype(curl_easy_cleanup)>("curl_easy_cleanup")};

  template <class Value>
  void set(CURLoption option, Value value) {
    if (const CURLcode code = set_option(handle.get(), option, value); code != CURLE_OK)
      throw Error(fmt::format("libcurl refuses its option {}: {}", static_cast<int>(option), describe(code)));
  }

  /// Forgets the last request, but not its connection.
  void start_afresh() {
    reset(handle.get());
    reason[0] = '\0';
    set(CURLOPT_ERRORBUFFER, reason.data());
    set(CURLOPT_USERAGENT, fmt::format("twinproof/{}", kVersion).c_str());
    set(CURLOPT_PROTOCOLS, long{CURLPROTO_HTTP | CURLPROTO_HTTPS});
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_MAXREDIRS, kMostRedirects);
    set(CURLOPT_CONNECTTIMEOUT, kHttpPatienceSeconds);
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_LOW_SPEED_TIME, kHttpPatienceSeconds);
    set(CURLOPT_HEADERFUNCTION, &HttpExchange::on_header);
    set(CURLOPT_WRITEFUNCTION, &HttpExchange::on_body);
    set(CURLOPT_READFUNCTION, &HttpExchange::on_read);
    set(CURLOPT_SEEKFUNCTION, &HttpExchange::on_seek);
  }

  void describe_request(const HttpRequest& request) {
    set(CURLOPT_URL, request.url.c_str());
    if (request.method == "HEAD") {
      set(CURLOPT_NOBODY, 1L);
    } else if (request.method != "GET") {
      set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
    }
    if (request.method == "PUT" || request.method == "POST") {
      set(CURLOPT_UPLOAD, 1L);
      set(CURLOPT_INFILESIZE_LARGE, static_cast<curl_off_t>(request.body_size));
    }
    headers.reset();
    std::vector<std::string> lines = request.sign ? request.sign(request) : std::vector<std::string>();
    lines.insert(lines.begin(), request.headers.begin(), request.headers.end());
    for (const std::string& header : lines) {
      if (header.find_first_of("\r\n") != std::string::npos)
        throw Error(
            fmt::format("the header {} holds a line break", one_line(header.substr(0, header.find(':')))));
      headers.reset(append(headers.release(), header.c_str()));
    }
    set(CURLOPT_HTTPHEADER, headers.get());
    if (!request.user.empty()) {
      set(CURLOPT_USERNAME, request.user.c_str());
      set(CURLOPT_PASSWORD, request.password.c_str());
    }
    set(CURLOPT_PATH_AS_IS, long{!request.follows_redirects});
    set(CURLOPT_FOLLOWLOCATION, long{request.follows_redirects});
    set(CURLOPT_SSL_VERIFYPEER, long{request.checks_certificate});
    set(CURLOPT_SSL_VERIFYHOST, request.checks_certificate ? 2L : 0L);
    std::string trusted = request.certificate_file;
    for (const char* name : {"CURL_CA_BUNDLE", "SSL_CERT_FILE"}) {
      if (trusted.empty()) trusted = environment(name).value_or("");
    }
    if (!trusted.empty()) set(CURLOPT_CAINFO, trusted.c_str());
  }
};

std::string HttpResponse::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

HttpClient::HttpClient() : session_(std::make_unique<Session>()) {
  if (!session_->handle) throw Error("libcurl could not start");
}

HttpClient::~HttpClient() = default;

HttpResponse HttpClient::send(const HttpRequest& request) {
  Session& s = *session_;
  s.start_afresh();
  s.describe_request(request);
  HttpExchange exchange{request};
  for (const CURLoption option : {CURLOPT_HEADERDATA, CURLOPT_WRITEDATA, CURLOPT_READDATA, CURLOPT_SEEKDATA})
    s.set(option, &exchange);
  const CURLcode code = s.perform(s.handle.get());
  if (exchange.thrown) std::rethrow_exception(exchange.thrown);
  if (code == CURLE_OK) return std::move(exchange.response);
  const bool is_distrusted = code == CURLE_PEER_FAILED_VERIFICATION && !request.certificate_file.empty();
  return {.failure = one_line((s.reason[0] != '\0' ? s.reason.data() : s.describe(code)) +
                              (is_distrusted ? " (by " + request.certificate_file + ")" : "")),
          .is_lasting = is_lasting_failure(code)};
}

std::string HttpClient::get(const std::string& url, size_t most_bytes) {
  std::string body;
  const auto keep = [&](int /*status*/, std::string_view bytes) {
    if (bytes.size() > most_bytes - body.size())
      throw Error(fmt::format("the server sends more than {} bytes", most_bytes));
    body += bytes;
  };
  const HttpResponse response = send({.url = url, .receive = keep});
  if (response.status == 0) throw Error(response.failure);
  if (!response.succeeded())
    throw Error(fmt::format("The requested URL returned error: {}", response.status));
  return body;
}

}  // namespace twinproof::base

#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace twinproof::base {

struct HttpRequest {
  std::string method = "GET";
  std::string url;
  /// Each has the form "Name: value".
  std::vector<std::string> headers;

  /// These are sent as basic authentication.
  std::string user;
  std::string password;
  /// This returns further headers each time that the request is sent.
  std::function<std::vector<std::string>(const HttpRequest&)> sign;

  /// If this is false, the URL is sent exactly as it stands, and a redirect is the answer.
  bool follows_redirects = true;
  bool checks_certificate = true;
  /// If this is empty, those of CURL_CA_BUNDLE, SSL_CERT_FILE or the system are trusted.
  std::string certificate_file;

  /// For PUT and POST, this fills a buffer with the body from an offset on, and returns how much it gave.
  std::function<size_t(uint64_t, std::span<char>)> body;
  uint64_t body_size = 0;

  /// This is given the status and the body of a successful response as it arrives.
  std::function<void(int, std::string_view)> receive;
};

struct HttpResponse {
  /// The status is 0 if no complete answer came. `failure` then says why, without the URL.
  int status = 0;
  std::string failure;
  /// The same request would fail again, as with a bad certificate.
  bool is_lasting = false;
  /// The keys are the headers' names in lower case.
  std::map<std::string, std::string> headers;
  /// The start of the body, if that did not go to `receive`.
  std::string body;

  bool succeeded() const { return status / 100 == 2; }
  /// Returns an empty text if the header is absent.
  std::string header(const std::string& name) const;
};

/// Talks through libcurl, which is loaded only when a client is made: no other command pays for it or
/// needs it. The connection is kept between requests, and the usual proxy variables apply.
class HttpClient {
 public:
  /// Throws if libcurl is not installed.
  HttpClient();
  HttpClient(const HttpClient&) = delete;
  HttpClient& operator=(const HttpClient&) = delete;
  ~HttpClient();

  /// Returns the body at an http or https URL, after any redirects. Throws, without repeating the URL, for an
  /// error status, a transfer that stalls or is cut short, or a body of more than `most_bytes`.
  std::string get(const std::string& url, size_t most_bytes);

  /// Throws only what the request's own functions throw, and for a header with a line break.
  HttpResponse send(const HttpRequest& request);

 private:
  struct Session;
  std::unique_ptr<Session> session_;
};

}  // namespace twinproof::base

#pragma once

#include <memory>
#include <string>

namespace twinproof::host {

/// Downloads through libcurl, which is loaded only when a client is made: no other command pays for it or
/// needs it. The connection is kept between requests, and the usual proxy variables apply.
class HttpClient {
 public:
  /// Throws if libcurl is not installed.
  HttpClient();
  HttpClient(const HttpClient&) = delete;
  HttpClient& operator=(const HttpClient&) = delete;
  ~HttpClient();

  /// The body at an http or https URL, after any redirects. Throws with the reason, which does not repeat the
  /// URL, for an error status, a transfer that stalls or is cut short, or a body of more than `most_bytes`.
  std::string get(const std::string& url, size_t most_bytes);

 private:
  struct Session;
  std::unique_ptr<Session> session_;
};

}  // namespace twinproof::host

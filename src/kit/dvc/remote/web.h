// Remotes send their HTTP requests through this, from many threads and with retries.
#pragma once

#include <mutex>

#include "base/http.h"
#include "kit/dvc/format/config.h"
#include "kit/dvc/remote/remote.h"

namespace twinproof::dvc {

class Web {
 public:
  /// Repeats a request after a lost connection or an answer that means "later", a few times and with growing
  /// pauses, and then throws. A server that has failed several requests so is not asked any more.
  base::HttpResponse send(const base::HttpRequest& request);

  /// `sink` gets each byte once: a transfer that breaks goes on from where it was.
  base::HttpResponse download(base::HttpRequest request, const Sink& sink);

 private:
  base::HttpResponse send_once(const base::HttpRequest& request);
  /// `before_repeat` may change the request, and says whether the last attempt got us any further.
  base::HttpResponse persist(const base::HttpRequest& request, const std::function<bool()>& before_repeat);

  std::mutex mutex_;
  std::vector<std::unique_ptr<base::HttpClient>> idle_;
  int failures_in_a_row_ = 0;
  std::string last_failure_;
};

/// Returns Remote::kUnknownSize if the server does not say.
uint64_t content_length(const base::HttpResponse& response);

/// Judges an object by the server's answer to a HEAD. An ETag that is the object's MD5 settles it. Any other
/// proves nothing either way, so `examine` decides, and is asked again only once the ETag or the time
/// changes.
Holding judge_answer(const base::HttpResponse& head, const std::string& url, const Object& object,
                     std::optional<uint64_t> size, base::FileHashes& hashes,
                     const std::function<Holding()>& examine);

/// Downloads the object, and keeps only its hash.
Holding read_back(Remote& remote, const Object& object);

/// Returns the text of <name>, just below the root of one of S3's small answers, or "" if there is none.
std::string xml_text(const std::string& body, const std::string& name);

std::string without_end_slashes(std::string url);

/// Applies `ssl_verify`, which is true, false or a file of certificates.
void set_certificate_check(base::HttpRequest& request, const Section& settings);

}  // namespace twinproof::dvc

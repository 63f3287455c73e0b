#include "kit/dvc/remote/web.h"

#include <fmt/format.h>

#include <pugixml.hpp>
#include <random>
#include <thread>
#include <utility>

#include "base/ascii.h"
#include "base/text.h"
#include "kit/dvc/remote/remote.h"
#include "twinproof/error.h"

namespace twinproof::dvc {
namespace {

constexpr int kAttempts = 6;
constexpr double kFirstPauseSeconds = 0.1;  // It doubles each time, up to 3.1 s in all.
constexpr double kLongestPauseSeconds = 10;
constexpr int kFailuresToGiveUp = 3;

/// S3 also asks for a retry with a 400, and with a 200 whose body is an error.
bool means_later(const base::HttpResponse& response) {
  if (response.status == 0) return !response.is_lasting;
  if (response.status == 408 || response.status == 429 || response.status >= 500)
    return response.status != 501;
  const std::string code = xml_text(response.body, "Code");
  return code == "RequestTimeout" || code == "IncompleteBody" || code == "InternalError" ||
         code == "SlowDown";
}

void pause_after(int attempt, const base::HttpResponse& response) {
  std::random_device random;  // Many clients must not all return at once.
  const double ours =
      kFirstPauseSeconds * (1 << (attempt - 1)) * std::uniform_real_distribution(0.5, 1.0)(random);
  const double asked = base::parse_number<unsigned>(response.header("retry-after")).value_or(0);
  std::this_thread::sleep_for(std::chrono::duration<double>(std::clamp(asked, ours, kLongestPauseSeconds)));
}

}  // namespace

base::HttpResponse Web::send_once(const base::HttpRequest& request) {
  // The lock also covers making a client, since libcurl's first start is not thread-safe.
  std::unique_lock lock(mutex_);
  if (failures_in_a_row_ >= kFailuresToGiveUp) throw Error(last_failure_);
  if (idle_.empty()) idle_.push_back(std::make_unique<base::HttpClient>());
  std::unique_ptr<base::HttpClient> client = std::move(idle_.back());
  idle_.pop_back();
  lock.unlock();
  base::HttpResponse response = client->send(request);
  lock.lock();
  idle_.push_back(std::move(client));
  if (response.succeeded()) failures_in_a_row_ = 0;
  return response;
}

base::HttpResponse Web::persist(const base::HttpRequest& request,
                                const std::function<bool()>& before_repeat) {
  for (int attempt = 1;; ++attempt) {
    base::HttpResponse response = send_once(request);
    if (response.is_lasting) throw Error(response.failure);
    if (!means_later(response)) return response;
    if (before_repeat()) attempt = 1;
    if (attempt == kAttempts) {
      const std::scoped_lock lock(mutex_);
      ++failures_in_a_row_;
      last_failure_ =
          fmt::format("gave up after {} attempts: {}", kAttempts,
                      response.status == 0 ? response.failure : fmt::format("HTTP {}", response.status));
      throw Error(last_failure_);
    }
    pause_after(attempt, response);
  }
}

base::HttpResponse Web::send(const base::HttpRequest& request) {
  return persist(request, [] { return false; });
}

base::HttpResponse Web::download(base::HttpRequest request, const Sink& sink) {
  uint64_t delivered = 0;
  uint64_t asked_from = 0;
  uint64_t in_answer = 0;
  request.receive = [&](int status, std::string_view bytes) {
    // A server may ignore the range, and send everything again.
    const uint64_t at = (status == 206 ? asked_from : 0) + in_answer;
    in_answer += bytes.size();
    bytes.remove_prefix(std::min<uint64_t>(delivered - at, bytes.size()));
    delivered += bytes.size();
    sink(bytes);
  };
  const size_t header_count = request.headers.size();
  return persist(request, [&] {
    in_answer = 0;
    // The range starts at the last byte that we have, since one that starts at the end would be refused.
    const uint64_t from = delivered == 0 ? 0 : delivered - 1;
    request.headers.resize(header_count);
    if (from > 0) request.headers.push_back(fmt::format("Range: bytes={}-", from));
    return std::exchange(asked_from, from) < from;
  });
}

uint64_t content_length(const base::HttpResponse& response) {
  return base::parse_number<uint64_t>(response.header("content-length")).value_or(Remote::kUnknownSize);
}

Holding judge_answer(const base::HttpResponse& head, const std::string& url, const Object& object,
                     std::optional<uint64_t> size, base::FileHashes& hashes,
                     const std::function<Holding()>& examine) {
  const base::FileVersion length{.size = content_length(head)};
  const std::string tag = head.header("etag");
  if (size.value_or(length.size) == length.size && tag == fmt::format("\"{:.32}\"", object.md5))
    return Holding::kIntact;
  const std::string version = tag + head.header("last-modified");
  const std::string name = "web:" + md5_of(url + "\n" + version);  // A URL may hold a password.
  if (hashes.known(name, length, object.hashing)) return Holding::kIntact;
  const Holding holding = examine();
  if (holding == Holding::kIntact && !version.empty())
    hashes.note(name, length, object.hashing, object.hash());
  return holding;
}

Holding read_back(Remote& remote, const Object& object) {
  Md5 md5(object.hashing);
  if (!remote.download(object, [&](std::string_view bytes) { md5.add(bytes); })) return Holding::kAbsent;
  return object.has_hash(md5.finish()) ? Holding::kIntact : Holding::kDamaged;
}

std::string xml_text(const std::string& body, const std::string& name) {
  pugi::xml_document document;
  document.load_buffer(body.data(), body.size());
  return base::one_line(document.document_element().child_value(name.c_str()));
}

std::string without_end_slashes(std::string url) {
  while (url.ends_with('/')) url.pop_back();
  return url;
}

void set_certificate_check(base::HttpRequest& request, const Section& settings) {
  const std::string value = base::lower_case(settings.text("ssl_verify"));
  request.checks_certificate = value != "false";
  // Unlike its other paths, dvc takes this one from the working folder.
  if (!value.empty() && value != "false")
    request.certificate_file = value == "true" ? "" : settings.text("ssl_verify");
}

}  // namespace twinproof::dvc

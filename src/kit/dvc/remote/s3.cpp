// An upload is streamed from its file. Each request carries the MD5 of its body, taken while the file was
// checked against the object's name, so the server refuses whatever was damaged after that.
#include "kit/dvc/remote/s3.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <openssl/evp.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <pugixml.hpp>

#include "base/files.h"
#include "base/machine.h"
#include "base/parallel.h"
#include "base/text.h"
#include "kit/dvc/remote/aws_signature.h"
#include "kit/dvc/remote/s3_settings.h"
#include "kit/dvc/remote/web.h"
#include "twinproof/error.h"

namespace twinproof::dvc {
namespace fs = std::filesystem;
namespace {

constexpr uint64_t kSmallestPart = 16 << 20;
constexpr uint64_t kMostParts = 10'000;  // S3 sets this limit.
constexpr int kPartsAtOnce = 4;

struct Part {
  uint64_t offset = 0;
  uint64_t size = 0;
  std::string md5;
};

/// Returns nothing if the file is not the object.
std::optional<std::vector<Part>> checked_parts(const Object& object, const fs::path& file) {
  const uint64_t size = fs::file_size(file);
  const uint64_t part_size = std::max(kSmallestPart, size / kMostParts + 1);
  if (size <= part_size && object.hashing == Hashing::kMd5) {
    const std::string md5 = md5_of_file(file);
    return object.has_hash(md5) ? std::optional(std::vector<Part>{{0, size, md5}}) : std::nullopt;
  }
  std::vector<Part> parts(1);
  Md5 of_whole(object.hashing);
  Md5 of_part;
  stream_file(file, [&](std::string_view bytes) {
    of_whole.add(bytes);
    while (!bytes.empty()) {
      if (parts.back().size == part_size) {
        parts.back().md5 = std::exchange(of_part, Md5()).finish();
        parts.push_back({parts.size() * part_size});
      }
      const std::string_view piece = bytes.substr(0, part_size - parts.back().size);
      of_part.add(piece);
      parts.back().size += piece.size();
      bytes.remove_prefix(piece.size());
    }
  });
  parts.back().md5 = of_part.finish();
  return object.has_hash(of_whole.finish()) ? std::optional(parts) : std::nullopt;
}

std::string digest_of(const std::string& md5) {
  std::string bytes;
  for (size_t i = 0; i < md5.size(); i += 2)
    bytes += static_cast<char>(std::stoi(md5.substr(i, 2), nullptr, 16));
  return bytes;
}

std::string content_md5_header(const std::string& md5) {
  const std::string bytes = digest_of(md5);
  std::array<unsigned char, 25> base64{};
  EVP_EncodeBlock(base64.data(), reinterpret_cast<const unsigned char*>(bytes.data()),
                  static_cast<int>(bytes.size()));
  return fmt::format("Content-MD5: {}", reinterpret_cast<const char*>(base64.data()));
}

/// Returns whether `tag` is the ETag that S3 gives the object when it goes up from `file` in our parts. That
/// is the MD5 of the parts' MD5s, and their number.
bool is_tag_of_our_parts(const std::string& tag, const Object& object, const fs::path& file) {
  if (tag.find('-') == std::string::npos || !fs::is_regular_file(file)) return false;
  const std::optional<std::vector<Part>> parts = checked_parts(object, file);
  if (!parts) return false;
  Md5 md5;
  for (const Part& part : *parts) md5.add(digest_of(part.md5));
  return tag == fmt::format("\"{}-{}\"", md5.finish(), parts->size());
}

class S3Remote final : public Remote {
 public:
  S3Remote(const Section& remote, const AwsProfile& profile, base::FileHashes& hashes)
      : hashes_(hashes),
        settings_(S3Settings::of(remote, profile)),
        credentials_(remote, profile),
        region_(settings_.region) {
    blank_.follows_redirects = false;  // A signature and a token are for one host only.
    blank_.certificate_file = settings_.certificate_file;
    set_certificate_check(blank_, remote);
  }

  Holding holding(const Object& object, std::optional<uint64_t> size, const fs::path& copy) override {
    const base::HttpResponse head = send(request("HEAD"), object);
    if (!head.succeeded()) {
      require_absence(object, head);
      return Holding::kAbsent;
    }
    // Under KMS a writer may lack the right to decrypt, and then only the size can be had.
    const bool is_sealed = head.header("x-amz-server-side-encryption").starts_with("aws:kms");
    if (is_sealed && size.value_or(content_length(head)) == content_length(head) &&
        first_byte(object).status == 403)
      return Holding::kIntact;
    return judge_answer(head, settings_.url_of(object.key(), settings_.region), object, size, hashes_, [&] {
      return is_tag_of_our_parts(head.header("etag"), object, copy) ? Holding::kIntact
                                                                    : read_back(*this, object);
    });
  }

  bool download(const Object& object, const Sink& sink) override {
    const base::HttpResponse response = send(request("GET"), object, "", &sink);
    if (response.status == 404 && xml_text(response.body, "Code") != "NoSuchBucket") return false;
    require_success(response, true);
    return true;
  }

  bool upload(const Object& object, const fs::path& file, const Moved& moved) override {
    const std::optional<std::vector<Part>> parts = checked_parts(object, file);
    if (!parts) return false;
    if (parts->size() > 1) {
      upload_in_parts(object, file, *parts, moved);
    } else {
      put(request("PUT", settings_.object_headers), object, "", file, parts->front(), moved);
    }
    return true;
  }

  std::vector<Stored> list() override {
    S3Settings bucket = settings_;
    bucket.prefix.clear();
    std::vector<Stored> objects;
    for (std::string token;;) {
      const std::string query =
          fmt::format("?{}list-type=2&prefix={}",
                      token.empty() ? "" : "continuation-token=" + percent_encoded(token) + "&",
                      percent_encoded(settings_.prefix));
      std::string body;
      const Sink keep = [&](std::string_view bytes) { body += bytes; };
      require_success(send_to(request("GET"), bucket, "", query, &keep), true);
      pugi::xml_document page;
      if (!page.load_buffer(body.data(), body.size()) || !page.child("ListBucketResult"))
        throw Error("its answer is no list of objects");
      for (const pugi::xml_node& item : page.document_element().children("Contents")) {
        const std::string key = item.child_value("Key");
        const auto object = key.starts_with(settings_.prefix)
                                ? Object::at(key.substr(settings_.prefix.size()))
                                : std::nullopt;
        std::tm time{};
        if (::strptime(item.child_value("LastModified"), "%Y-%m-%dT%H:%M:%S", &time) == nullptr)
          throw Error("it gives no time for " + base::one_line(key));
        if (object) objects.push_back({*object, item.child("Size").text().as_ullong(), ::timegm(&time)});
      }
      token = page.document_element().child_value("NextContinuationToken");
      if (token.empty()) return objects;
    }
  }

  void erase(const Object& object) override { require_success(send(request("DELETE"), object), false); }

 private:
  base::HttpRequest request(const char* method, const std::vector<std::string>& headers = {}) const {
    base::HttpRequest made = blank_;
    made.method = method;
    made.headers = headers;
    return made;
  }

  bool has_keys() { return !credentials_.keys().id.empty(); }
  bool signs(bool is_read) { return !(is_read && settings_.reads_anonymously) && has_keys(); }

  base::HttpResponse send(base::HttpRequest made, const Object& object, const std::string& query = "",
                          const Sink* sink = nullptr) {
    return send_to(std::move(made), settings_, object.key(), query, sink);
  }

  /// `query` is as signature_of needs it.
  base::HttpResponse send_to(base::HttpRequest made, const S3Settings& place, const std::string& key,
                             const std::string& query, const Sink* sink) {
    const bool is_signed = signs(made.method == "GET" || made.method == "HEAD");
    const auto send_in = [&](const std::string& region) {
      made.url = place.url_of(key, region) + query;
      if (is_signed) {
        made.sign = [&](const base::HttpRequest& sent) {
          return signature_of(sent, credentials_.keys(), region, base::utc_time("%Y%m%dT%H%M%SZ"));
        };
      }
      return sink != nullptr ? web_.download(made, *sink) : web_.send(made);
    };
    std::unique_lock lock(mutex_);
    const std::string tried = region_;
    lock.unlock();
    base::HttpResponse response = send_in(tried);
    const std::string named = response.header("x-amz-bucket-region");
    if (response.succeeded() || named.empty() || named == tried) return response;
    lock.lock();
    region_ = named;
    lock.unlock();
    return send_in(named);
  }

  base::HttpResponse first_byte(const Object& object) {
    return send(request("GET", {"Range: bytes=0-0"}), object);
  }

  /// Throws unless a HEAD that failed means that the object may as well be uploaded. Only the answer to a GET
  /// names a reason.
  void require_absence(const Object& object, const base::HttpResponse& head) {
    if (head.status == 404 && has_bucket_) return;
    const base::HttpResponse response = first_byte(object);
    const std::string code = xml_text(response.body, "Code");
    if (head.status == 404 && code != "NoSuchBucket") {
      has_bucket_ = true;
    } else if (code != "AccessDenied" || !signs(false)) {
      // A client that may not list gets a 403 for an absent object.
      require_success(response, true);
      require_success(head, true);
    }
  }

  /// Only an error's code is shown, since the rest may repeat the key's id or the token.
  void require_success(const base::HttpResponse& response, bool is_read) {
    const std::string code = xml_text(response.body, "Code");
    if (response.succeeded() && code.empty()) return;
    std::string advice;
    if (response.status == 403 && signs(is_read)) {
      advice = "; check the credentials, and that they may " + std::string(is_read ? "read" : "write");
    } else if (response.status == 403 && !has_keys()) {
      advice = "; no credentials were found: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE";
    } else if (response.status == 403) {
      advice = "; to read with your credentials, set allow_anonymous_login = false in .dvc/config.local";
    }
    throw Error(fmt::format("HTTP {}{}{}{}", response.status, code.empty() ? "" : " ", code, advice));
  }

  /// Returns the ETag.
  std::string put(base::HttpRequest made, const Object& object, const std::string& query,
                  const fs::path& file, const Part& part, const Moved& moved) {
    const auto opened = base::Descriptor::open(file, O_RDONLY);
    made.headers.push_back(content_md5_header(part.md5));
    made.body_size = part.size;
    made.body = [&](uint64_t offset, std::span<char> room) -> size_t {
      const ssize_t got =
          ::pread(opened.get(), room.data(), room.size(), static_cast<off_t>(part.offset + offset));
      if (got <= 0) throw Error("could not read " + file.string(), got < 0 ? errno : ENODATA);
      return got;
    };
    const base::HttpResponse response = send(made, object, query);
    require_success(response, false);
    moved(part.size);
    return response.header("etag");
  }

  void upload_in_parts(const Object& object, const fs::path& file, const std::vector<Part>& parts,
                       const Moved& moved) {
    const base::HttpResponse begun = send(request("POST", settings_.object_headers), object, "?uploads=");
    require_success(begun, false);
    const std::string id = "uploadId=" + percent_encoded(xml_text(begun.body, "UploadId"));
    try {
      std::vector<std::string> entries(parts.size());
      base::in_parallel(parts.size(), kPartsAtOnce, [&](size_t i) {
        const std::string tag =
            put(request("PUT"), object, fmt::format("?partNumber={}&{}", i + 1, id), file, parts[i], moved);
        entries[i] = fmt::format("<Part><PartNumber>{}</PartNumber><ETag>{}</ETag></Part>", i + 1,
                                 base::escape_markup(tag));
      });
      const std::string list =
          fmt::format("<CompleteMultipartUpload>{}</CompleteMultipartUpload>", fmt::join(entries, ""));
      base::HttpRequest complete = request("POST", {"Content-Type: application/xml"});
      complete.body_size = list.size();
      complete.body = [&](uint64_t offset, std::span<char> room) {
        return list.copy(room.data(), room.size(), offset);
      };
      const base::HttpResponse done = send(complete, object, "?" + id);
      // The first answer may have been lost, and the upload be over by the time of the second.
      if (done.status == 404 && holding(object, std::nullopt, file) == Holding::kIntact) return;
      require_success(done, false);
    } catch (const Error&) {
      abandon(object, id);
      throw;
    }
  }

  /// Ends an upload, so that its parts are not kept and paid for. Returns false if the server cannot be told.
  bool abandon(const Object& object, const std::string& id) {
    try {
      return send(request("DELETE"), object, "?" + id).succeeded();
    } catch (const Error&) {
      return false;
    }
  }

  base::FileHashes& hashes_;
  S3Settings settings_;
  AwsCredentials credentials_;
  base::HttpRequest blank_;
  Web web_;
  std::atomic<bool> has_bucket_ = false;
  std::mutex mutex_;
  std::string region_;  // The server may have corrected it.
};

}  // namespace

std::unique_ptr<Remote> open_s3(const Section& settings, base::FileHashes& hashes) {
  return std::make_unique<S3Remote>(settings, AwsProfile::of(settings), hashes);
}

}  // namespace twinproof::dvc

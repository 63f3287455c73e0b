#include "kit/dvc/remote/remote.h"

#include <fmt/format.h>

#include "base/text.h"
#include "kit/dvc/format/pointer.h"
#include "kit/dvc/remote/object_folder.h"
#include "kit/dvc/remote/s3.h"
#include "kit/dvc/remote/web.h"
#include "twinproof/error.h"

namespace twinproof::dvc {
namespace {

/// Reads from any web server that shows a remote's folder.
class HttpRemote final : public Remote {
 public:
  HttpRemote(const Section& settings, base::FileHashes& hashes) : hashes_(hashes) {
    request_.url = without_end_slashes(settings.text("url"));
    set_certificate_check(request_, settings);
    const std::string auth = settings.text("auth");
    if (auth == "basic") {
      request_.user = settings.text("user");
      request_.password = settings.text("password");
    } else if (auth == "custom") {
      request_.headers = {settings.text("custom_auth_header") + ": " + settings.text("password")};
      request_.follows_redirects = false;  // The header would go to any host.
    } else if (!auth.empty()) {
      throw Error("'auth' must be basic or custom");
    }
  }

  Holding holding(const Object& object, std::optional<uint64_t> size,
                  const std::filesystem::path& /*copy*/) override {
    const base::HttpRequest asked = request("HEAD", object);
    const base::HttpResponse head = web_.send(asked);
    if (!found(head)) return Holding::kAbsent;
    return judge_answer(head, asked.url, object, size, hashes_, [&] { return read_back(*this, object); });
  }

  bool download(const Object& object, const Sink& sink) override {
    return found(web_.download(request("GET", object), sink));
  }

  bool upload(const Object& /*object*/, const std::filesystem::path& /*file*/,
              const Moved& /*moved*/) override {
    throw Error("an HTTP remote can only be read; push to the folder or the bucket behind it");
  }

  std::vector<Stored> list() override {
    throw Error("an HTTP remote cannot be listed; name the folder or the bucket behind it");
  }
  void erase(const Object& /*object*/) override { throw Error("an HTTP remote can only be read"); }

 private:
  base::HttpRequest request(const char* method, const Object& object) const {
    base::HttpRequest made = request_;
    made.method = method;
    made.url += "/" + object.key();
    return made;
  }

  static bool found(const base::HttpResponse& response) {
    if (!response.succeeded() && response.status != 404) throw Error(fmt::format("HTTP {}", response.status));
    return response.succeeded();
  }

  base::FileHashes& hashes_;
  base::HttpRequest request_;
  Web web_;
};

}  // namespace

std::string Object::key() const {
  return (hashing == Hashing::kMd5 ? "files/md5/" : "") + md5.substr(0, 2) + "/" + md5.substr(2);
}

std::optional<Object> Object::at(const std::string& key) {
  constexpr std::string_view kFolder = "files/md5/";
  const bool is_legacy = !key.starts_with(kFolder);
  std::string name = key.substr(is_legacy ? 0 : kFolder.size());
  if (name.find('/') != 2) return std::nullopt;
  const Object object{name.erase(2, 1), is_legacy ? Hashing::kLegacyMd5 : Hashing::kMd5};
  const bool is_object = is_md5(object.hash()) && (name == object.hash() || name == object.hash() + ".dir");
  return is_object ? std::optional(object) : std::nullopt;
}

std::unique_ptr<Remote> open_remote(const Section& settings, base::FileHashes& hashes) {
  const std::string url = settings.text("url");
  if (url.empty()) throw Error("it has no 'url'");
  if (settings.flag("version_aware") || settings.flag("worktree"))
    throw Error("a remote that keeps versions by path, not objects by hash, is not supported");
  if (url.starts_with("s3://")) return open_s3(settings, hashes);
  if (url.starts_with("http://") || url.starts_with("https://"))
    return std::make_unique<HttpRemote>(settings, hashes);
  // The messages below would repeat a password in a URL such as "ana:secret@host:/data".
  if (std::error_code absent; url.find(':') < url.find('@') && url.find('@') < url.find("://") &&
                              !std::filesystem::is_directory(settings.path("url"), absent))
    throw Error("its url is no folder, and does not start with s3://, http:// or https://");
  if (const size_t scheme = url.find("://"); scheme != std::string::npos)
    throw Error(fmt::format("{}:// is not supported; a folder, s3://, http:// and https:// are",
                            url.substr(0, scheme)));
  auto folder = std::make_unique<ObjectFolder>(settings.path("url"), ObjectFolder::Role::kRemote, hashes);
  folder->require_mounted();
  return folder;
}

}  // namespace twinproof::dvc

#include "kit/dvc/remote/s3_settings.h"

#include <fmt/format.h>

#include "base/text.h"
#include "kit/dvc/remote/web.h"
#include "twinproof/error.h"

namespace twinproof::dvc {
namespace {

constexpr const char* kFirstRegion = "us-east-1";

std::string first_of(std::initializer_list<std::string> values) {
  for (const std::string& value : values) {
    if (!value.empty()) return value;
  }
  return "";
}

struct AwsProfile {
  Section credentials;
  Section config;

  std::string text(const char* key) const { return first_of({credentials.text(key), config.text(key)}); }
};

AwsProfile read_profile(const Section& remote) {
  const std::string home = variable("HOME") + "/.aws/";
  Sections credentials;
  Sections config;
  read_ini(first_of({remote.path("credentialpath"), variable("AWS_SHARED_CREDENTIALS_FILE"),
                     home + "credentials"}),
           Dialect::kAws, credentials);
  read_ini(first_of({remote.path("configpath"), variable("AWS_CONFIG_FILE"), home + "config"}), Dialect::kAws,
           config);
  const std::string name = first_of({remote.text("profile"), variable("AWS_PROFILE"), "default"});
  const std::string heading = name == "default" ? name : "profile " + name;
  if (name != "default" && !credentials.contains(name) && !config.contains(heading))
    throw Error(fmt::format("the AWS files have no profile '{}'", name));
  return {credentials[name], config[heading]};
}

void find_credentials(S3Settings& settings, const Section& remote, const AwsProfile& profile) {
  const auto take = [&](std::string key_id, std::string secret, std::string token, const char* place) {
    if (!settings.key_id.empty()) return;
    if (key_id.empty() != secret.empty())
      throw Error(fmt::format("{} only one of the access key's id and its secret", place));
    settings.key_id = std::move(key_id);
    settings.secret = std::move(secret);
    settings.token = std::move(token);
  };
  take(remote.text("access_key_id"), remote.text("secret_access_key"), remote.text("session_token"),
       "its settings have");
  if (remote.text("profile").empty()) {
    take(variable("AWS_ACCESS_KEY_ID"), variable("AWS_SECRET_ACCESS_KEY"), variable("AWS_SESSION_TOKEN"),
         "the environment has");
  }
  take(profile.text("aws_access_key_id"), profile.text("aws_secret_access_key"),
       profile.text("aws_session_token"), "the AWS profile has");
}

}  // namespace

S3Settings S3Settings::of(const Section& remote) {
  // A misspelt endpoint would send the data to Amazon, and ignored encryption would store it without.
  remote.require_only({"url",
                       "endpointurl",
                       "region",
                       "profile",
                       "credentialpath",
                       "configpath",
                       "access_key_id",
                       "secret_access_key",
                       "session_token",
                       "allow_anonymous_login",
                       "use_ssl",
                       "ssl_verify",
                       "sse",
                       "sse_kms_key_id",
                       "acl",
                       "grant_read",
                       "grant_read_acp",
                       "grant_write_acp",
                       "grant_full_control",
                       "verify",
                       "jobs",
                       "checksum_jobs",
                       "listobjects",
                       "cache_regions",
                       "read_timeout",
                       "connect_timeout",
                       "no_traverse",
                       "version_aware",
                       "worktree"});
  S3Settings settings;
  const std::string place =
      without_end_slashes(remote.text("url").substr(std::string_view("s3://").size())) + "/";
  settings.bucket = place.substr(0, place.find('/'));
  settings.prefix = place.substr(place.find('/') + 1);
  if (settings.bucket.empty() || percent_encoded(settings.bucket) != settings.bucket)
    throw Error("its url must be s3://BUCKET/PREFIX");

  const AwsProfile profile = read_profile(remote);
  settings.endpoint =
      without_end_slashes(first_of({remote.text("endpointurl"), variable("AWS_ENDPOINT_URL_S3"),
                                    variable("AWS_ENDPOINT_URL"), profile.text("endpoint_url")}));
  if (!settings.endpoint.empty() && !settings.endpoint.starts_with("http://") &&
      !settings.endpoint.starts_with("https://"))
    throw Error("its endpoint must start with https:// or http://");
  settings.region = first_of({remote.text("region"), variable("AWS_REGION"), variable("AWS_DEFAULT_REGION"),
                              profile.text("region"), kFirstRegion});
  settings.uses_tls = remote.flag("use_ssl", true);
  settings.reads_anonymously = remote.flag("allow_anonymous_login");
  find_credentials(settings, remote, profile);

  for (const auto& [key, header] : {std::pair{"sse", "server-side-encryption"},
                                    {"sse_kms_key_id", "server-side-encryption-aws-kms-key-id"},
                                    {"acl", "acl"},
                                    {"grant_read", "grant-read"},
                                    {"grant_read_acp", "grant-read-acp"},
                                    {"grant_write_acp", "grant-write-acp"},
                                    {"grant_full_control", "grant-full-control"}}) {
    if (!remote.text(key).empty())
      settings.object_headers.push_back(fmt::format("x-amz-{}: {}", header, remote.text(key)));
  }
  return settings;
}

std::string S3Settings::url_of(const std::string& key, const std::string& in_region) const {
  const std::string path = percent_encoded(prefix + key, "/");
  if (!endpoint.empty()) return fmt::format("{}/{}/{}", endpoint, bucket, path);
  const char* scheme = uses_tls ? "https" : "http";
  const std::string server = fmt::format("s3.{}.amazonaws.com{}", percent_encoded(in_region),
                                         in_region.starts_with("cn-") ? ".cn" : "");
  // Amazon's certificate does not cover a bucket with a dot in its name.
  if (bucket.find('.') != std::string::npos)
    return fmt::format("{}://{}/{}/{}", scheme, server, bucket, path);
  return fmt::format("{}://{}.{}/{}", scheme, bucket, server, path);
}

std::string percent_encoded(std::string_view text, std::string_view kept) {
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool stays = (byte < 128 && std::isalnum(byte) != 0) ||
                       std::string_view("-._~").find(c) != std::string_view::npos ||
                       kept.find(c) != std::string_view::npos;
    encoded += stays ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

}  // namespace twinproof::dvc

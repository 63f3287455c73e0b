#include "kit/dvc/remote/s3_settings.h"

#include <fmt/format.h>

#include "base/ascii.h"
#include "base/pattern.h"
#include "base/text.h"
#include "kit/dvc/remote/web.h"
#include "twinproof/error.h"

namespace twinproof::dvc {
namespace {

constexpr const char* kFirstRegion = "us-east-1";

bool is_true(const std::string& text) { return base::lower_case(text) == "true"; }

/// Each of these would have dvc talk to another server than we do, or as somebody else.
void refuse_unimplemented(const AwsProfile& profile) {
  for (const char* name : {"AWS_USE_FIPS_ENDPOINT", "AWS_USE_DUALSTACK_ENDPOINT"}) {
    if (is_true(variable(name)))
      throw Error(fmt::format("{} is not supported; unset it, and give the address as endpointurl", name));
  }
  for (const char* key : {"use_fips_endpoint", "use_dualstack_endpoint", "s3.use_dualstack_endpoint",
                          "s3.use_accelerate_endpoint"}) {
    if (is_true(profile.text(key)))
      throw Error(fmt::format(
          "the AWS profile's {} is not supported; take it out, and give the address as endpointurl", key));
  }
  for (const char* key : {"signature_version", "s3.signature_version"}) {
    if (const std::string version = profile.text(key);
        !version.empty() && version != "s3v4" && version != "v4")
      throw Error(fmt::format("the AWS profile's {} is supported only as s3v4", key));
  }
}

std::string endpoint_of(const Section& remote, const AwsProfile& profile) {
  const bool ignores_others = is_true(
      variable("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", profile.text("ignore_configured_endpoint_urls")));
  const std::string configured =
      first_of({variable("AWS_ENDPOINT_URL_S3"), variable("AWS_ENDPOINT_URL"),
                profile.services.text("s3.endpoint_url"), profile.text("endpoint_url")});
  std::string endpoint =
      without_end_slashes(first_of({remote.text("endpointurl"), ignores_others ? "" : configured}));
  if (!endpoint.empty() && !endpoint.starts_with("http://") && !endpoint.starts_with("https://"))
    throw Error("its endpoint must start with https:// or http://");
  if (endpoint.find_first_of("@?#") != std::string::npos)
    throw Error("its endpoint can have no user, password, query or fragment");
  return endpoint;
}

}  // namespace

S3Settings S3Settings::of(const Section& remote, const AwsProfile& profile) {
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

  refuse_unimplemented(profile);
  settings.endpoint = endpoint_of(remote, profile);
  if (const std::string style = profile.text("s3.addressing_style"); style == "virtual" || style == "path") {
    settings.is_bucket_in_host = style == "virtual";
  } else if (!style.empty() && style != "auto") {
    throw Error("the AWS profile's s3.addressing_style must be auto, path or virtual");
  }
  settings.certificate_file =
      first_of({variable("AWS_CA_BUNDLE"), profile.text("ca_bundle"), variable("REQUESTS_CA_BUNDLE")});
  settings.region = first_of({remote.text("region"), variable("AWS_REGION"), variable("AWS_DEFAULT_REGION"),
                              profile.text("region"), kFirstRegion});
  settings.uses_tls = remote.flag("use_ssl", true);
  settings.reads_anonymously = remote.flag("allow_anonymous_login");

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
  const std::string server =
      !endpoint.empty() ? endpoint
                        : fmt::format("{}://s3.{}.amazonaws.com{}", uses_tls ? "https" : "http",
                                      percent_encoded(in_region), in_region.starts_with("cn-") ? ".cn" : "");
  const std::string path = percent_encoded(prefix + key, "/");
  // A certificate does not cover a bucket with a dot in its name, and an IP address takes no name before it.
  static const base::Pattern kLabel("^[a-z0-9]([a-z0-9-]*[a-z0-9])?$");
  static const base::Pattern kAddress(R"(://(\[|[0-9.]+(:|/|$)))");
  if (!is_bucket_in_host.value_or(endpoint.empty()) || !kLabel.search(bucket) || kAddress.search(server))
    return fmt::format("{}/{}/{}", server, bucket, path);
  return fmt::format("{}/{}", std::string(server).insert(server.find("://") + 3, bucket + "."), path);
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

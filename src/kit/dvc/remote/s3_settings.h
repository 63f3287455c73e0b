// An S3 remote's address comes from its settings, the AWS variables and the AWS files.
#pragma once

#include <string>
#include <vector>

#include "kit/dvc/remote/aws_profile.h"

namespace twinproof::dvc {

struct S3Settings {
  std::string bucket;
  std::string prefix;    // It is empty, or ends in a slash.
  std::string endpoint;  // It is empty for Amazon's.
  std::string region;
  /// Whether the bucket goes into the host's name or into the path. By default only Amazon's goes into the
  /// host.
  std::optional<bool> is_bucket_in_host;
  bool uses_tls = true;
  std::string certificate_file;

  bool reads_anonymously = false;
  /// These headers say how a new object is encrypted and who may read it.
  std::vector<std::string> object_headers;

  static S3Settings of(const Section& remote, const AwsProfile& profile);

  std::string url_of(const std::string& key, const std::string& in_region) const;
};

/// Writes all but letters, digits, - . _ ~ and the characters in `kept` as %XX.
std::string percent_encoded(std::string_view text, std::string_view kept = "");

}  // namespace twinproof::dvc

// An S3 remote's address and credentials come from its settings, the AWS variables and the AWS files. No
// metadata service is asked.
#pragma once

#include <string>
#include <vector>

#include "kit/dvc/format/config.h"

namespace twinproof::dvc {

struct S3Settings {
  std::string bucket;
  std::string prefix;    // It is empty, or ends in a slash.
  std::string endpoint;  // It is empty for Amazon's.
  std::string region;
  bool uses_tls = true;

  std::string key_id;  // It is empty if there are no credentials.
  std::string secret;
  std::string token;
  bool reads_anonymously = false;
  /// These headers say how a new object is encrypted and who may read it.
  std::vector<std::string> object_headers;

  static S3Settings of(const Section& remote);

  std::string url_of(const std::string& key, const std::string& in_region) const;
};

/// Writes all but letters, digits, - . _ ~ and the characters in `kept` as %XX.
std::string percent_encoded(std::string_view text, std::string_view kept = "");

}  // namespace twinproof::dvc

// Where an S3 remote is and who we are, from its settings, the AWS variables and the AWS files. No metadata
// service is asked.
#pragma once

#include <string>
#include <vector>

#include "store/config.h"

namespace twinproof::store {

struct S3Settings {
  std::string bucket;
  std::string prefix;    // empty, or ends in a slash
  std::string endpoint;  // empty for Amazon's
  std::string region;
  bool uses_tls = true;

  std::string key_id;  // empty if there are no credentials
  std::string secret;
  std::string token;
  bool reads_anonymously = false;
  /// For a new object: its encryption and who may read it.
  std::vector<std::string> object_headers;

  static S3Settings of(const Section& remote);

  std::string url_of(const std::string& key, const std::string& in_region) const;
};

/// With all but letters, digits, - . _ ~ and those in `kept` as %XX.
std::string percent_encoded(std::string_view text, std::string_view kept = "");

}  // namespace twinproof::store

// The AWS files and variables, read as the AWS SDK that dvc uses reads them. No metadata service is asked.
#pragma once

#include <chrono>
#include <mutex>
#include <optional>
#include <string>

#include "kit/dvc/format/config.h"

namespace twinproof::dvc {

/// Returns the first that is not empty.
std::string first_of(std::initializer_list<std::string> values);

struct AwsProfile {
  std::string name;
  /// Its sections in the two files, and the one that its `services` names.
  Section credentials, config, services;

  static AwsProfile of(const Section& remote);

  std::string text(const char* key) const { return first_of({credentials.text(key), config.text(key)}); }
};

struct AwsKeys {
  std::string id;  // It is empty if there are no credentials.
  std::string secret;
  std::string token;
};

/// Finds the keys when they are first needed, so that anonymous reads need none. Any thread may call it.
class AwsCredentials {
 public:
  AwsCredentials(Section remote, AwsProfile profile)
      : remote_(std::move(remote)), profile_(std::move(profile)) {}

  /// Asks a `credential_process` again before its keys expire. Throws if the profile means an identity that
  /// we cannot take.
  AwsKeys keys();

 private:
  AwsKeys find();
  AwsKeys ask_process();

  Section remote_;
  AwsProfile profile_;
  std::mutex mutex_;
  std::optional<AwsKeys> keys_;
  std::optional<std::chrono::system_clock::time_point> renewal_;
  std::string failure_;
};

}  // namespace twinproof::dvc

#include "kit/dvc/remote/aws_profile.h"

#include <fmt/format.h>

#include <ctime>
#include <nlohmann/json.hpp>

#include "base/command_text.h"
#include "base/process.h"
#include "base/text.h"
#include "twinproof/error.h"

namespace twinproof::dvc {
namespace {

using SystemClock = std::chrono::system_clock;

constexpr base::Seconds kLongestSignIn{300};
constexpr std::chrono::minutes kEarlyRenewal{5};

/// The name in a heading such as [profile "my name"] is quoted as a shell's word is.
const Section* section_of(const Sections& config, const std::string& kind, const std::string& name) {
  for (const auto& [heading, section] : config) {
    if (heading.starts_with(kind) && base::split_words(heading) == std::vector{kind, name}) return &section;
  }
  return nullptr;
}

std::optional<AwsKeys> keys_in(AwsKeys keys, const char* place) {
  if (keys.id.empty() != keys.secret.empty())
    throw Error(fmt::format("{} only one of the access key's id and its secret", place));
  return keys.id.empty() ? std::nullopt : std::optional(std::move(keys));
}

std::optional<AwsKeys> keys_in(const Section& profile) {
  return keys_in({profile.text("aws_access_key_id"), profile.text("aws_secret_access_key"),
                  first_of({profile.text("aws_security_token"), profile.text("aws_session_token")})},
                 "the AWS profile has");
}

void refuse_identity(const std::string& setting, const std::string& profile) {
  throw Error(
      fmt::format("{} is not supported; use another profile that has `credential_process = aws configure "
                  "export-credentials --profile {} --format process`",
                  setting, base::shell_words({profile})));
}

/// Reads such as "2026-01-31T12:00:00.5+01:00".
SystemClock::time_point expiry_of(const std::string& text) {
  std::tm time{};
  const char* rest = ::strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &time);
  if (rest == nullptr) throw Error("the Expiration that credential_process gave is no ISO 8601 time");
  std::tm zone{};
  ::strptime(rest + std::strspn(rest, ".0123456789"), "%z", &zone);
  return SystemClock::from_time_t(::timegm(&time) - zone.tm_gmtoff);
}

}  // namespace

std::string first_of(std::initializer_list<std::string> values) {
  for (const std::string& value : values) {
    if (!value.empty()) return value;
  }
  return "";
}

AwsProfile AwsProfile::of(const Section& remote) {
  const std::string home = variable("HOME") + "/.aws/";
  const auto read = [&](const char* key, const char* name, const char* usual) {
    std::string file = first_of({remote.path(key), variable(name), home + usual});
    if (file.starts_with("~/")) file.replace(0, 1, variable("HOME"));
    Sections sections;
    read_ini(file, Dialect::kAws, sections);
    return sections;
  };
  Sections credentials = read("credentialpath", "AWS_SHARED_CREDENTIALS_FILE", "credentials");
  Sections config = read("configpath", "AWS_CONFIG_FILE", "config");
  const std::string name =
      first_of({remote.text("profile"), variable("AWS_DEFAULT_PROFILE"), variable("AWS_PROFILE"), "default"});
  const Section* section = section_of(config, "profile", name);
  if (name != "default" && !credentials.contains(name) && section == nullptr)
    throw Error(fmt::format("the AWS files have no profile '{}'", name));
  AwsProfile profile{name, credentials[name]};
  if (section != nullptr || name == "default") profile.config = section != nullptr ? *section : config[name];
  if (const std::string services = profile.text("services"); !services.empty()) {
    section = section_of(config, "services", services);
    if (section == nullptr) throw Error(fmt::format("the AWS config has no [services {}]", services));
    profile.services = *section;
  }
  return profile;
}

AwsKeys AwsCredentials::keys() {
  const std::scoped_lock lock(mutex_);
  if (!failure_.empty()) throw Error(failure_);  // Else each object would ask the user to sign in.
  try {
    if (!keys_ || (renewal_ && SystemClock::now() >= *renewal_)) keys_ = find();
  } catch (const Error& error) {
    failure_ = error.what();
    throw;
  }
  return *keys_;
}

/// The order is the SDK's. A source that it would use and we cannot is refused, since a later one is another
/// identity.
AwsKeys AwsCredentials::find() {
  const auto refuse = [&](std::initializer_list<const char*> keys) {
    for (const char* key : keys) {
      if (!profile_.text(key).empty())
        refuse_identity(fmt::format("the AWS profile's {}", key), profile_.name);
    }
  };
  if (auto keys = keys_in(
          {remote_.text("access_key_id"), remote_.text("secret_access_key"), remote_.text("session_token")},
          "its settings have"))
    return *keys;
  const bool uses_variables = remote_.text("profile").empty();
  if (uses_variables) {
    if (auto keys = keys_in({variable("AWS_ACCESS_KEY_ID"), variable("AWS_SECRET_ACCESS_KEY"),
                             variable("AWS_SECURITY_TOKEN", variable("AWS_SESSION_TOKEN"))},
                            "the environment has"))
      return *keys;
  }
  refuse({"role_arn", "web_identity_token_file", "sso_account_id", "sso_role_name"});
  if (uses_variables && !variable("AWS_WEB_IDENTITY_TOKEN_FILE").empty())
    refuse_identity("AWS_WEB_IDENTITY_TOKEN_FILE", profile_.name);
  if (auto keys = keys_in(profile_.credentials)) return *keys;
  refuse({"login_session"});
  if (!profile_.text("credential_process").empty()) return ask_process();
  return keys_in(profile_.config).value_or(AwsKeys{});
}

/// What the process prints on its standard output is secret, and no message repeats it.
AwsKeys AwsCredentials::ask_process() {
  const base::Captured asked =
      base::capture({base::split_words(profile_.text("credential_process"))}, kLongestSignIn);
  if (asked.ending.is_known_to_have_failed()) {
    const std::string said = base::one_line(base::split(base::trim(asked.error), '\n').back());
    throw Error(
        fmt::format("credential_process {}{}", asked.ending.describe(), said.empty() ? "" : ": " + said));
  }
  const auto answer = nlohmann::json::parse(asked.out, nullptr, false);
  const auto text = [&](const char* key) {
    return answer.contains(key) && answer[key].is_string() ? answer[key].get<std::string>() : "";
  };
  AwsKeys keys{text("AccessKeyId"), text("SecretAccessKey"), text("SessionToken")};
  if (!answer.contains("Version") || answer["Version"] != 1 || keys.id.empty() || keys.secret.empty())
    throw Error("credential_process must print JSON with Version 1, AccessKeyId and SecretAccessKey");
  renewal_.reset();
  if (!text("Expiration").empty()) {
    const SystemClock::time_point expiry = expiry_of(text("Expiration"));
    const SystemClock::duration left = expiry - SystemClock::now();
    if (left.count() <= 0) throw Error("credential_process gave credentials that have expired");
    renewal_ = expiry - std::min<SystemClock::duration>(left / 2, kEarlyRenewal);
  }
  return keys;
}

}  // namespace twinproof::dvc

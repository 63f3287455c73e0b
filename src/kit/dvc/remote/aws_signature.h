// AWS Signature Version 4. libcurl has one, but it differs by version: it is wrong for S3 before 7.87, and
// for a + in a query from 8.14 to 8.18.
#pragma once

#include <string>
#include <vector>

#include "base/http.h"
#include "kit/dvc/remote/aws_profile.h"

namespace twinproof::dvc {

/// Returns the headers that sign a request to S3, though not its body. The URL is signed as it stands: it
/// must be encoded, and its query's keys sorted, each with an =. `time` is such as "20260131T120000Z".
std::vector<std::string> signature_of(const base::HttpRequest& request, const AwsKeys& keys,
                                      const std::string& region, const std::string& time);

}  // namespace twinproof::dvc

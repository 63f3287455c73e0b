#pragma once

#include "kit/dvc/remote/remote.h"

namespace twinproof::dvc {

/// Opens a remote whose url is s3://BUCKET/PREFIX, at Amazon or at any server that speaks its protocol.
std::unique_ptr<Remote> open_s3(const Section& settings, base::FileHashes& hashes);

}  // namespace twinproof::dvc

// The commands of `twinproof bundle` that keep golden data.
#pragma once

#include "cli/common/commands.h"

namespace twinproof::cli {

int bundle_init(Arguments arguments);
int bundle_add(Arguments arguments);
int bundle_update(Arguments arguments);
int bundle_remove(Arguments arguments);
int bundle_commit(Arguments arguments);
int bundle_status(Arguments arguments);
int bundle_push(Arguments arguments);
int bundle_pull(Arguments arguments);
int bundle_gc(Arguments arguments);

}  // namespace twinproof::cli

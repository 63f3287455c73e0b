// These functions rewrite a bundle's metadata or its sweep.
#pragma once

#include <string>
#include <vector>

#include "kit/bundle/tree/case.h"

namespace twinproof::bundle {

constexpr const char* kGenerator = "twinproof";

/// Records that we generated these cases, which share one file. Other keys keep their values and their order,
/// but for an earlier generator's provenance. Nothing written tells the time, the machine or the engine.
void write_metadata(const std::vector<Case>& cases);

/// Returns the text of a case's sweep, with `golden` naming the case's pointer.
std::string sweep_naming_pointer(const Case& loaded);

}  // namespace twinproof::bundle

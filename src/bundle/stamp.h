// Recording in a bundle's metadata that we made its data.
#pragma once

#include <string>
#include <vector>

#include "bundle/case.h"

namespace twinproof::bundle {

constexpr const char* kGenerator = "twinproof";

/// For cases of one file. Other keys keep their values and their order, but for an earlier generator's
/// provenance. Nothing written tells the time, the machine or the engine.
void write_metadata(const std::vector<Case>& cases);

/// The text of a case's sweep, with `golden` naming the case's pointer.
std::string sweep_naming_pointer(const Case& loaded);

}  // namespace twinproof::bundle

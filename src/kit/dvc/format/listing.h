// A listing is the object that stands for a folder. It has each file's hash, by its path in the folder.
#pragma once

#include <map>
#include <string>

namespace twinproof::dvc {

using Listing = std::map<std::string, std::string>;

/// The text is byte for byte as dvc writes it, since its hash is the folder's.
std::string listing_text(const Listing& listing);

/// Throws for a text that is no listing, and for a path that leaves the folder.
Listing parse_listing(std::string_view text);

}  // namespace twinproof::dvc

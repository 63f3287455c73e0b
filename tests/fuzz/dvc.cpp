#include <algorithm>

#include "fuzz/targets.h"
#include "kit/dvc/format/config.h"
#include "kit/dvc/format/listing.h"
#include "kit/dvc/format/pointer.h"

namespace twinproof::fuzz {
namespace {

void read_settings(std::string_view bytes, dvc::Dialect dialect) {
  dvc::Sections sections;
  dvc::read_ini(file_of(bytes), dialect, sections);
  for (const auto& [name, section] : sections) {
    section.path("url");
    section.flag("verify");
    section.require_only({"url", "verify", "remote"});
  }
}

/// An edit may be refused, but must never be wrong.
void edit_pointer(std::string_view bytes) {
  const dvc::Pointer pointer("/data.dvc", std::string(bytes));
  std::vector<dvc::Output> outputs = pointer.outputs();
  if (outputs.size() > 1) outputs.erase(outputs.begin());
  outputs.push_back({.path = "# a: new one"});
  for (dvc::Output& output : outputs) {
    output.md5 = std::string(32, '1');
    output.size = 7;
    output.file_count.reset();
  }
  require(
      std::ranges::is_permutation(dvc::Pointer("/data.dvc", pointer.with(outputs).text()).outputs(), outputs),
      "an edited pointer has the outputs that were asked for");
}

}  // namespace

/// As dvc's settings, AWS's, a pointer and a folder's listing.
void dvc(std::string_view bytes) {
  accepts([&] { read_settings(bytes, dvc::Dialect::kDvc); });
  accepts([&] { read_settings(bytes, dvc::Dialect::kAws); });
  accepts([&] { edit_pointer(bytes); });
  const dvc::Listing listing = dvc::parse_listing(bytes);
  require(dvc::parse_listing(dvc::listing_text(listing)) == listing, "a listing that we write reads back");
}

}  // namespace twinproof::fuzz

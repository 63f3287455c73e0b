#include <algorithm>

#include "fuzz/targets.h"
#include "kit/dvc/format/config.h"
#include "kit/dvc/format/listing.h"
#include "kit/dvc/format/pointer.h"

namespace twinproof::fuzz {
namespace {

void read_settings(std::string_view bytes, store::Dialect dialect) {
  store::Sections sections;
  store::read_ini(file_of(bytes), dialect, sections);
  for (const auto& [name, section] : sections) {
    section.path("url");
    section.flag("verify");
    section.require_only({"url", "verify", "remote"});
  }
}

/// An edit may be refused, but must never be wrong.
void edit_pointer(std::string_view bytes) {
  const store::Pointer pointer("/data.dvc", std::string(bytes));
  std::vector<store::Output> outputs = pointer.outputs();
  if (outputs.size() > 1) outputs.erase(outputs.begin());
  outputs.push_back({.path = "# a: new one"});
  for (store::Output& output : outputs) {
    output.md5 = std::string(32, '1');
    output.size = 7;
    output.file_count.reset();
  }
  require(std::ranges::is_permutation(store::Pointer("/data.dvc", pointer.with(outputs).text()).outputs(),
                                      outputs),
          "an edited pointer has the outputs that were asked for");
}

}  // namespace

/// As dvc's settings, AWS's, a pointer and a folder's listing.
void dvc(std::string_view bytes) {
  accepts([&] { read_settings(bytes, store::Dialect::kDvc); });
  accepts([&] { read_settings(bytes, store::Dialect::kAws); });
  accepts([&] { edit_pointer(bytes); });
  const store::Listing listing = store::parse_listing(bytes);
  require(store::parse_listing(store::listing_text(listing)) == listing,
          "a listing that we write reads back");
}

}  // namespace twinproof::fuzz

#include "kit/dvc/format/listing.h"

#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"
#include "kit/dvc/format/pointer.h"
#include "twinproof/error.h"

namespace twinproof::dvc {

std::string listing_text(const Listing& listing) {
  std::vector<std::string> entries;
  for (const auto& [path, md5] : listing) {
    if (base::one_line(path) != path)
      throw Error(
          fmt::format("the name '{}' has a control character, or is not UTF-8", base::one_line(path)));
    entries.push_back(fmt::format(R"({{"md5": "{}", "relpath": {}}})", md5,
                                  base::Json(path).dump(-1, ' ', /*ensure_ascii=*/true)));
  }
  return fmt::format("[{}]", fmt::join(entries, ", "));
}

Listing parse_listing(std::string_view text) {
  const base::Json entries = base::parse_json(text);
  if (!entries.is_array()) throw Error("its listing is not a list");
  Listing listing;
  for (const base::Json& entry : entries) {
    const auto text_of = [&](const char* key) {
      return entry.contains(key) && entry[key].is_string() ? entry[key].get<std::string>() : "";
    };
    const std::string path = text_of("relpath");
    for (const std::string& name : base::split(path, '/')) {
      if (name.empty() || name == "." || name == ".." || name.find('\0') != std::string::npos)
        throw Error(
            fmt::format("its listing names '{}', which is no path inside the folder", base::one_line(path)));
    }
    if (!is_md5(text_of("md5")) || !listing.emplace(path, text_of("md5")).second)
      throw Error(fmt::format("its listing does not give one md5 for '{}'", base::one_line(path)));
  }
  return listing;
}

}  // namespace twinproof::dvc

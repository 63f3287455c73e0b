#include "kit/run/shards/shard.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "twinproof/error.h"

namespace twinproof::run {

report::Shard shard_of(const Work& work, const std::string& text) {
  const std::vector<std::string> numbers = base::split(text, '/');
  report::Shard shard{base::parse_number<size_t>(numbers.front()).value_or(0),
                      base::parse_number<size_t>(numbers.back()).value_or(0), work.fingerprint,
                      work.entries.size()};
  if (numbers.size() != 2 || shard.index < 1 || shard.index > shard.count)
    throw Error(fmt::format("--shard needs I/N with I from 1 to N, such as 2/4, not '{}'", text));

  std::map<std::string, std::vector<size_t>> by_backend;
  for (size_t place = 0; place < work.entries.size(); ++place)
    by_backend[work.entries[place].backend].push_back(place);
  size_t dealt = 0;
  for (const auto& [backend, places] : by_backend) {
    for (const size_t place : places) {
      if (dealt++ % shard.count == shard.index - 1) shard.places.push_back(place);
    }
  }
  std::ranges::sort(shard.places);
  return shard;
}

}  // namespace twinproof::run

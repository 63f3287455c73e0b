#include "kit/bundle/tree/claims.h"

#include "base/json.h"
#include "graph/fields.h"
#include "kit/bundle/tree/case.h"
#include "twinproof/error.h"

namespace twinproof::bundle {
namespace {

void add_claims(std::set<Claim>& claims, const std::vector<std::string>& ids, const std::string& engine,
                const graph::Fields& support) {
  for (const std::string& architecture : support.keys()) {
    for (const std::string& platform : support.texts(architecture)) {
      if (platform != "linux" && platform != "windows")
        support.fail(architecture, "has '" + platform + "', which is neither linux nor windows");
      for (const std::string& id : ids) claims.insert({id, engine, architecture, platform});
    }
  }
}

}  // namespace

std::filesystem::path claims_file(const Test& test) {
  return test.file.parent_path() / (test.is_in_sweep() ? "support.json" : test.id + ".support.json");
}

std::set<Claim> read_claims(const Test& test) try {
  std::set<Claim> claims;
  if (!std::filesystem::exists(std::filesystem::symlink_status(claims_file(test)))) return claims;
  const base::Json json = read_object(claims_file(test));
  const graph::Fields root(json, "");
  if (root.whole("version") != 1) root.fail("version", "must be 1");
  const graph::Fields engines = root.object("claims");
  for (const std::string& engine : engines.keys()) {
    if (!test.is_in_sweep()) {
      add_claims(claims, {""}, engine, engines.object(engine));
      continue;
    }
    for (const graph::Fields& group : engines.objects(engine))
      add_claims(claims, group.texts("cases"), engine, group.object("support"));
  }
  return claims;
} catch (const Error& error) {
  throw Error(with_place({.file = claims_file(test)}, error));
}

}  // namespace twinproof::bundle

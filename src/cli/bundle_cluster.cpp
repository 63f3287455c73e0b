#include "cli/bundle_cluster.h"

#include <set>

#include "bundle/verify.h"
#include "host/hash.h"
#include "host/text.h"
#include "retest/provenance.h"

namespace twinproof::cli {
namespace fs = std::filesystem;
namespace {

/// Of the graphs, sweeps, metadata and pointers in a folder. Not of the golden data, of which a shard may
/// have only its own.
std::string hash_of_descriptions(const fs::path& folder) {
  std::set<std::string> files;
  for (const fs::directory_entry& item : fs::directory_iterator(folder)) {
    if (item.is_regular_file() && (item.path().extension() == ".json" || item.path().extension() == ".dvc"))
      files.insert(item.path().filename().string() + host::hash_text(host::read_file(item)));
  }
  return host::hash_text(host::shell_words({files.begin(), files.end()}));
}

/// `hash` of each test's folder, which many tests may share.
retest::Words by_folder(const std::vector<bundle::Test>& tests,
                        const std::function<std::string(const fs::path&)>& hash) {
  std::map<fs::path, std::string> known;
  retest::Words hashes;
  for (const bundle::Test& test : tests) {
    std::string& value = known[test.file.parent_path()];
    if (value.empty()) value = hash(test.file.parent_path());
    hashes.push_back(value);
  }
  return hashes;
}

}  // namespace

cluster::Work work_of(const std::vector<bundle::Test>& tests, const std::string& subject,
                      const retest::Words& settings) {
  cluster::Work work;
  retest::Words parts = by_folder(tests, hash_of_descriptions);
  for (const bundle::Test& test : tests) {
    work.entries.push_back(bundle::bare_result(test, subject));
    parts.push_back(test.name);
  }
  parts.insert(parts.end(), settings.begin(), settings.end());
  work.fingerprint = host::hash_text(host::shell_words(parts));
  return work;
}

retest::Words stamps_of(const std::vector<bundle::Test>& tests, retest::Words settings,
                        const retest::Words& engine, const fs::path& out) {
  const retest::Plan none{.out = out};
  retest::Provenance provenance(none);
  for (const retest::Words& command : {engine, retest::Words{host::program_path()}}) {
    for (const auto& [name, hash] : provenance.of({command, {}, fs::current_path()}, out, out))
      settings.push_back(name + hash);
  }
  for (const char* name : {"PATH", "LD_LIBRARY_PATH", "LD_PRELOAD"})
    settings.push_back(host::environment(name).value_or(""));
  const std::string shared = host::shell_words(settings);
  return by_folder(tests, [&](const fs::path& folder) {
    return host::hash_text(shared + host::hash_listing(folder, {out}));
  });
}

}  // namespace twinproof::cli

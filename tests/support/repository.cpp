#include "support/repository.h"

#include <fmt/format.h>

#include <csignal>
#include <random>

#include "base/text.h"
#include "kit/dvc/format/md5.h"

namespace twinproof::test {

std::string noise(size_t size, unsigned seed) {
  std::mt19937_64 random(seed);
  std::vector<uint64_t> words(size / 8 + 1);
  for (uint64_t& word : words) word = random();
  return {reinterpret_cast<const char*>(words.data()), size};
}

Repository::Repository() {
  for (const char* name :
       {"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_PROFILE", "AWS_REGION",
        "AWS_DEFAULT_REGION", "AWS_ENDPOINT_URL_S3", "AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE",
        "AWS_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "AWS_DEFAULT_PROFILE"})
    environment[name] = "";
  environment.insert({{"HOME", path("home")},
                      {"XDG_CONFIG_HOME", path("home/.config")},
                      {"GIT_CONFIG_NOSYSTEM", "1"},
                      {"DVC_GLOBAL_CONFIG_DIR", path("home/dvc")},
                      {"DVC_SYSTEM_CONFIG_DIR", path("system")},
                      {"DVC_SITE_CACHE_DIR", path("site")},
                      {"DVC_NO_ANALYTICS", "1"},
                      {"AWS_EC2_METADATA_DISABLED", "true"},
                      {"AWS_ENDPOINT_URL", "not set by this test"},
                      {"no_proxy", "*"}});
  write("home/dvc/config", "[core]\nanalytics = false\ncheck_update = false\n");
  write("home/.gitconfig",
        "[user]\nname = test\nemail = test@example.invalid\n[maintenance]\nauto = false\n");
  must("git init -q --template= work && cd work && twinproof bundle init ../remote", ".");
}

Repository::~Repository() {
  for (const auto& [name, ended] : servers_) {
    if (ended.wait_for(std::chrono::seconds(0)) == std::future_status::ready) continue;
    try {
      ::kill(pid_of(name), SIGKILL);
    } catch (const std::exception& error) {
      ADD_FAILURE() << error.what();
    }
  }
}

Ran Repository::in(const std::string& folder, const std::string& line) const {
  return shell(fmt::format("cd '{}' || exit 99\n{}", folder, line));
}

Ran Repository::bundle(const std::string& arguments, const std::string& folder) const {
  return in(folder, "twinproof bundle " + arguments);
}

std::string Repository::must(const std::string& line, const std::string& folder) const {
  const Ran ran = in(folder, "set -e; " + line);
  if (ran.code != 0) throw std::runtime_error(line + ": " + testing::PrintToString(ran));
  return ran.out;
}

void Repository::tensors(const std::string& stem, const Words& contents, const std::string& key) const {
  std::string pointer = "outs:\n";
  for (size_t i = 0; i < contents.size(); ++i) {
    const fs::path file = fmt::format("work/{}.tensor{}.bin", stem, i);
    write(file, contents[i]);
    pointer += fmt::format("- path: {}\n{}", file.filename().string(), key.empty() ? "" : "  " + key + "\n");
  }
  write("work/" + stem + ".tensors.dvc", pointer);
}

void Repository::clone(const std::string& name) const {
  must(fmt::format(
      "git add -A; git commit -q --allow-empty -m change; rm -rf ../{0}; git clone -q --template= . ../{0}",
      name));
}

void Repository::configure(const std::string& text, const std::string& file) const {
  write(file, (exists(file) ? read(file) : "") + text);
}

Repository::Files Repository::files_in(const std::string& folder, const std::string& ending) const {
  Files files;
  for (fs::recursive_directory_iterator at(path(folder)), end; at != end; ++at) {
    const fs::path& file = at->path();
    if (file.filename() == ".git" || file.filename() == ".dvc") {
      at.disable_recursion_pending();
    } else if (at->is_regular_file() && file.native().ends_with(ending)) {
      files[file.lexically_relative(path(folder))] = base::read_file(file);
    }
  }
  return files;
}

std::string Repository::object(const std::string& store, const std::string& bytes) {
  return store + "/files/md5/" + dvc::md5_of(bytes).insert(2, "/");
}

void Repository::damage(const std::string& store, const std::string& bytes, const std::string& by) const {
  EXPECT_TRUE(fs::remove(path(object(store, bytes))));
  write(object(store, bytes), by);
}

size_t Repository::checked_objects(const std::string& store) const {
  if (!exists(store + "/files/md5")) return 0;
  const Files objects = files_in(store + "/files/md5", "");
  for (const auto& [name, bytes] : objects)
    EXPECT_EQ(name.substr(0, 33), dvc::md5_of(bytes).insert(2, "/")) << store;
  return objects.size();
}

void Repository::serve(const std::string& name, const std::string& line) {
  servers_[name] = start(name, "setpriv --pdeathsig KILL " + line);
}

std::string Repository::serve_faultily(const std::string& argument) {
  write("faults.txt", "fine");
  serve("faulty", fmt::format("python3 '{}' {}",
                              (source_folder() / "tests/stand_ins/faulty_server.py").string(), argument));
  if (!eventually([&] { return lines_in("faulty.port") == 1; }))
    throw std::runtime_error("the server did not start");
  return fmt::format("http://127.0.0.1:{}", base::trim(read("faulty.port")));
}

std::string Repository::failing(const std::string& settings) {
  return fmt::format("exec env {} ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD='{}' ", settings,
                     built("../lib/twinproof-test/libfailing-system.so"));
}

int Repository::calls_of(const Ran& ran) {
  return std::stoi(ran.error.substr(ran.error.rfind("calls: ") + 7));
}

}  // namespace twinproof::test

#include "support/sandbox.h"

#include <fmt/format.h>

#include <fstream>
#include <thread>

#include "base/text.h"
#include "kit/ledger/parse/placeholders.h"
#include "kit/report/formats.h"

namespace twinproof::test {

std::string built(const std::string& name) { return base::program_path().parent_path() / name; }
fs::path source_folder() { return TWINPROOF_SOURCE_DIR; }

testing::Matcher<const Ran&> exits(int code, const Words& texts) {
  std::vector<testing::Matcher<const Ran&>> parts = {testing::Field("code", &Ran::code, code)};
  for (const std::string& text : texts) {
    parts.push_back(
        testing::ResultOf([](const Ran& ran) { return ran.out + ran.error; }, testing::HasSubstr(text)));
  }
  return testing::AllOfArray(parts);
}

bool eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(60);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return true;
}

bool lacks(bool is_absent, const std::string& reason) {
  if (is_absent && base::environment("TWINPROOF_REQUIRE_ALL")) ADD_FAILURE() << reason;
  return is_absent;
}

fs::path test_data() {
  const fs::path folder = base::environment("TWINPROOF_TEST_DATA").value_or("");
  return !folder.empty() && fs::exists(folder / "video/clips") ? fs::absolute(folder) : fs::path();
}

bool is_installed(const std::string& program) { return base::Command{{program}}.program().has_value(); }

fs::path test_tool(const std::string& group, const std::string& program) {
  return base::cache_folder() / "tools" / group / "bin" / program;
}

bool is_running(int pid) {
  std::string status;
  std::getline(std::ifstream(fmt::format("/proc/{}/stat", pid)), status);
  return !status.empty() && status.find(") Z ") == std::string::npos;
}

Sandbox::Sandbox()
    : environment{{"TWINPROOF_LOCK_DIR", ""},
                  {"CUDA_VISIBLE_DEVICES", ""},
                  {"HIP_VISIBLE_DEVICES", ""},
                  {"ONEAPI_DEVICE_SELECTOR", "!*:*"},
                  {"TWINPROOF_MODEL_PATH", ""}} {
  environment["TWINPROOF_LOCK_DIR"] = path("locks");
  environment["XDG_CACHE_HOME"] = path("cache");
  environment["ONEAPI_ROOT"] = path("no-oneapi");
  environment["PATH"] =
      fmt::format("{}:{}:{}", path("bin").string(), built(""), base::environment("PATH").value_or(""));
  fs::create_directory(path("locks"));
}

void Sandbox::write(const std::string& name, const std::string& text) const {
  fs::create_directories(path(name).parent_path());
  base::write_file(path(name), text);
}

void Sandbox::script(const std::string& name, const std::string& body) const {
  write(name, "#!/bin/sh\n" + body + "\n");
  fs::permissions(path(name), fs::perms::owner_all);
}

std::string Sandbox::read(const std::string& name) const { return base::read_file(path(name)); }
size_t Sandbox::lines_in(const std::string& name) const {
  return exists(name) ? std::ranges::count(read(name), '\n') : 0;
}

Ran Sandbox::execute(const Words& arguments) const {
  const base::Captured captured = base::capture({arguments, environment, path()}, base::Seconds(500));
  const bool exited = captured.ending.kind == base::Ending::Kind::kExited;
  // Even where the test expects a failure, or does not look.
  EXPECT_EQ(captured.error.find("Sanitizer: "), std::string::npos) << captured.error;
  EXPECT_TRUE(exited || captured.ending.kind == base::Ending::Kind::kSignalled)
      << arguments[0] << " " << captured.ending.describe();
  return {exited ? captured.ending.code : -captured.ending.code, captured.out, captured.error};
}

Ran Sandbox::twinproof(const std::string& arguments) const {
  return execute(base::split_words("twinproof " + arguments));
}

Ran Sandbox::browse(const fs::path& page) const {
  return execute({"chromium", "--headless", "--no-sandbox", "--disable-gpu",
                  "--disable-background-networking", "--disable-component-update",
                  "--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir=" + path("browser").string(),
                  "--dump-dom", "file://" + page.string()});
}

void Sandbox::row(const std::string& steps, const std::string& backend) const {
  ledger(fmt::format("[backend.{0}]\n[[row]]\nid = 'R'\nbackends = ['{0}']\n[[row.step]]\n{1}\n", backend,
                     steps));
}

report::RunResult Sandbox::results(const std::string& out) const {
  return report::parse_json(read(out + "/results.json"));
}

std::future<Ran> Sandbox::start(const std::string& name, const std::string& line) const {
  return std::async(std::launch::async,
                    [=, this] { return shell(fmt::format("echo $$ > {}.pid; exec {}", name, line)); });
}

int Sandbox::pid_of(const std::string& name) const {
  if (!eventually([&] { return lines_in(name + ".pid") == 1; }))
    throw std::runtime_error(name + " never started");
  return std::stoi(read(name + ".pid"));
}

bool Sandbox::is_locked(const std::string& name) const {
  return execute({"flock", "-n", "locks/" + name, "true"}).code != 0;
}

void Sandbox::make_certificate() const {
  ASSERT_THAT(
      shell("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext "
            "subjectAltName=IP:127.0.0.1 -keyout key.pem -out server.pem && cat key.pem >> server.pem"),
      exits(0));
}

void Sandbox::fake_cards(const Words& names) {
  environment["LD_LIBRARY_PATH"] = built("../lib/twinproof-test/driver");
  environment["FAKE_CARDS"] = fmt::to_string(fmt::join(names, ";"));
  Words all;
  for (size_t i = 0; i < names.size(); ++i) all.push_back(fmt::format("GPU-a{}", i));
  environment["CUDA_VISIBLE_DEVICES"] = fmt::to_string(fmt::join(all, ","));
}

}  // namespace twinproof::test

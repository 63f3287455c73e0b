// --resume keeps a result only while nothing that it could depend on has changed.
#include "support/sandbox.h"

namespace twinproof::test {
namespace {

class Resume : public Sandbox {
 protected:
  /// --resume looks through the packages of each Python on the path, and a developer's may be many.
  Resume() { environment["PATH"] = path("bin").string() + ":" + built("") + ":/usr/bin:/bin"; }

  /// Whether --resume ran the entry again.
  bool reruns(const std::string& flags = "") const {
    const size_t before = lines_in("runs");
    EXPECT_THAT(run("--resume " + flags), exits(0, {"1 passed"}));
    return lines_in("runs") > before;
  }
};

TEST_F(Resume, ReusesAnEntryOnlyWhileNothingItDependsOnHasChanged) {
  const std::string step =
      "twin = '{build}/kernel --in=argument {threads}'\nreference = 'echo 1'\nneeds = ['needed', 'folder']\n";
  script("build/kernel", "echo >> runs; echo 1");
  for (const char* file : {"argument", "needed", "folder/file", "build/plugin.so"}) write(file, "1");
  row(step);
  EXPECT_TRUE(reruns());
  EXPECT_FALSE(reruns());
  for (const char* file : {"argument", "needed", "folder/file", "build/plugin.so"}) {
    write(file, "2");
    EXPECT_TRUE(reruns()) << file;
    EXPECT_FALSE(reruns()) << file;
  }
  script("build/kernel", "echo >> runs; echo 1.0");
  EXPECT_TRUE(reruns());
  row(step + "tolerance.abs = 1");
  EXPECT_TRUE(reruns());
  fs::remove(path("out/R/cpu/step1-cpu.json"));
  EXPECT_TRUE(reruns());
  EXPECT_TRUE(reruns("--threads 99"));
}

TEST_F(Resume, NoticesABuildThatOnlyTheEnvironmentNames) {
  script("launch", R"("$KERNELS/kernel")");
  script("build/kernel", "echo >> runs");
  row("run = './launch'\nenv.KERNELS = '{build}'");
  EXPECT_TRUE(reruns());
  EXPECT_FALSE(reruns());
  script("build/kernel", "exit 1");
  EXPECT_THAT(run("--resume"), exits(1));
}

TEST_F(Resume, NoticesAChangedLibrary) {
  write("main.cpp",
        "#include <cstdlib>\nint f();\nint main() { return std::system(\"echo >> runs\") + f(); }");
  const auto build_library = [&](const std::string& body) {
    write("f.cpp", body);
    return shell("c++ -shared -fPIC f.cpp -o libf.so");
  };
  ASSERT_THAT(build_library("int f() { return 0; }"), exits(0));
  ASSERT_THAT(shell("c++ main.cpp -L. -lf -Wl,-rpath,$PWD -o program"), exits(0));
  row("run = './program'");
  EXPECT_TRUE(reruns());
  EXPECT_FALSE(reruns());
  ASSERT_THAT(build_library("int f() { return 1; }"), exits(0));
  EXPECT_THAT(run("--resume"), exits(1));
}

TEST_F(Resume, ContinuesAfterAKillInTheNewestFolder) {
  script("second", "[ -e again ] || { touch again; kill -9 $PPID; }");
  ledger(
      "row = [{ id = 'A', step = [{ run = \"sh -c 'echo >> runs'\" }] }, { id = 'B', step = [{ run = "
      "'./second' }] }]");
  EXPECT_THAT(twinproof("run --resume"), exits(2, {"no earlier run"}));
  ASSERT_EQ(twinproof("run").code, -9);
  EXPECT_THAT(twinproof("run --resume"), exits(0, {"2 passed", "kept from the run of 20"}));
  EXPECT_EQ(lines_in("runs"), 1U);
}

/// The ledger is in project/, so that other folders of the sandbox are outside its workspace.
class ResumeProject : public Resume {
 protected:
  void step(const std::string& text) const {
    write("project/twinproof.toml", "version = 1\n[[row]]\nid = 'R'\n[[row.step]]\n" + text);
  }
  Ran resume() const { return run("project/twinproof.toml --resume"); }

  /// The step passes and is kept. After `change`, a shell's line, it must run again and fail.
  void expect_noticed(const std::string& change) const {
    ASSERT_THAT(resume(), exits(0, {"1 passed"}));
    ASSERT_THAT(resume(), exits(0, {"kept from the run of " + results().entries.at(0).time}));
    ASSERT_THAT(shell(change), exits(0));
    EXPECT_THAT(resume(), exits(1, {"1 failed"})) << change;
  }
};

TEST_F(ResumeProject, NoticesAFileThatAScriptSources) {
  write("project/test.sh", ". ./kernel.inc");
  write("project/kernel.inc", "true");
  step("run = 'sh test.sh'");
  expect_noticed("echo false > project/kernel.inc");
}

TEST_F(ResumeProject, NoticesAFileThatAppears) {
  script("project/test", "test ! -e override.cfg");
  step("run = './test'");
  expect_noticed("touch project/override.cfg");
}

TEST_F(ResumeProject, NoticesAChangeBehindALinkedFolder) {
  script("project/test", "exit $(cat data/status)");
  write("elsewhere/status", "0");
  fs::create_directory_symlink("../elsewhere", path("project/data"));
  step("run = './test'");
  expect_noticed("echo 1 > elsewhere/status");
}

TEST_F(ResumeProject, NoticesAModuleOnPythonsPath) {
  write("modules/kernel/__init__.py", "status = 0");
  environment["PYTHONPATH"] = path("modules");
  step(R"(run = "python3 -c 'import kernel; exit(kernel.status)'")");
  expect_noticed("echo 'status = 1  # broken' > modules/kernel/__init__.py");
}

TEST_F(ResumeProject, NoticesAModuleThatAnEnvironmentLinksTo) {
  ASSERT_THAT(
      shell("python3 -m venv --without-pip venv && mkdir source && echo 'status = 0' > source/kernel.py &&"
            "echo $PWD/source > $(echo venv/lib/*/site-packages)/kernel.pth"),
      exits(0));
  step(R"(run = "../venv/bin/python -c 'import kernel; exit(kernel.status)'")");
  expect_noticed("echo 'status = 1  # broken' > source/kernel.py");
}

TEST_F(ResumeProject, NoticesAModuleBesideAScriptElsewhere) {
  write("tools/test.py", "import kernel; exit(kernel.status)");
  write("tools/kernel.py", "status = 0");
  step("run = 'python3 ../tools/test.py'");
  expect_noticed("echo 'status = 1  # broken' > tools/kernel.py");
}

TEST_F(ResumeProject, NoticesAProgramThatComesEarlierOnThePath) {
  script("project/test", "cksum /dev/null");
  fs::create_directory(path("bin"));
  step("run = './test'");
  expect_noticed("printf '#!/bin/sh\\nexit 1' > bin/cksum; chmod +x bin/cksum");
}

TEST_F(ResumeProject, NoticesACommitAVariableAndAnEditDuringTheRun) {
  script("project/test", "[ ! -e ../edit ] || echo >> kernel.inc");
  write("project/kernel.inc", "");
  step("run = './test'");
  const std::string commit =
      "git -C project -c user.name=t -c user.email=t@example.org commit -q --allow-empty -m m";
  ASSERT_THAT(shell("git init -q project && " + commit), exits(0));
  ASSERT_THAT(resume(), exits(0));
  ASSERT_THAT(shell(commit), exits(0));
  EXPECT_THAT(resume(), exits(0, {"from another commit"}));
  environment["SSH_TTY"] = "/dev/pts/9";
  EXPECT_THAT(resume(), exits(0, {"kept from"}));
  environment["TRITON_INTERPRET"] = "1";
  write("edit", "");
  EXPECT_THAT(resume(), exits(0, {"an environment variable has changed: TRITON_INTERPRET"}));
  EXPECT_THAT(resume(), exits(0, {"kernel.inc changed while the earlier run was going"}));
  EXPECT_FALSE(results().entries.at(0).reused);
}

TEST_F(Resume, KeepsTheTestsOfABundleTreeUntilTheirFilesOrTheEngineChange) {
  ASSERT_THAT(execute({"cp", "-r", "--no-preserve=mode", source_folder() / "examples/bundles", "t"}),
              exits(0));
  const auto kept = [&](const std::string& flags, int code = 0) {
    EXPECT_THAT(twinproof("bundle verify t --filter *Matmul*:*Reduction* --resume --out out " + flags),
                exits(code));
    return std::ranges::count(results().entries, true, &report::EntryResult::reused);
  };
  EXPECT_EQ(kept(""), 0);
  EXPECT_EQ(kept(""), 6);
  ASSERT_THAT(shell("echo >> t/quick/Reduction/*/*/*/Norm2.json"), exits(0));
  EXPECT_EQ(kept(""), 5);
  EXPECT_EQ(kept("--engine reference"), 0);

  write("engine.inc", "true");
  const std::string idle = "--engine-command 'sh -c \". ./engine.inc\" {outputs}'";
  EXPECT_EQ(kept(idle, 1), 0);
  EXPECT_EQ(kept(idle, 1), 6);
  write("engine.inc", "true # mended");
  EXPECT_EQ(kept(idle, 1), 0);
}

}  // namespace
}  // namespace twinproof::test

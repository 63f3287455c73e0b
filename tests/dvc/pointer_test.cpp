#include "kit/dvc/format/pointer.h"

#include "support/sandbox.h"
#include "twinproof/error.h"

namespace twinproof::test {
namespace {

using dvc::Pointer;

#define MD5_A "0cc175b9c0f1b6a831c399e269772661"
#define MD5_BB "21ad0bd836b90d08f4cf640b4c298e7c"

class Pointers : public Sandbox {
 protected:
  Pointers() {
    write("a.bin", "a");
    write("b.bin", "bb");
  }

  std::string rewritten(const std::string& text, const Words& names) {
    if (!text.empty()) write("p.dvc", text);
    std::vector<fs::path> files;
    for (const std::string& name : names) files.push_back(path(name));
    dvc::write_pointer(path("p.dvc"), files);
    return read("p.dvc");
  }
};

TEST_F(Pointers, ANewOutputHasTheKeysOfUpstreamInTheirOrder) {
  EXPECT_EQ(rewritten("outs:\n- path: a.bin\n  remote: golden\n", {"a.bin", "b.bin"}),
            "outs:\n- path: a.bin\n  remote: golden\n  md5: " MD5_A
            "\n  size: 1\n  hash: md5\n"
            "- path: b.bin\n  remote: golden\n  md5: " MD5_BB "\n  size: 2\n  hash: md5\n");
}

TEST_F(Pointers, RewritingKeepsCommentsOrderAndOtherKeys) {
  EXPECT_EQ(rewritten("# für später\ndesc: é\nouts:\n- size: 9  # bytes\n  md5: " MD5_BB
                      "\n  meta: {a: [1, 2]}\n  path: a.bin\n  hash: md5\nmeta:\n  by: me\n",
                      {"a.bin"}),
            "# für später\ndesc: é\nouts:\n- size: 1  # bytes\n  md5: " MD5_A
            "\n  meta: {a: [1, 2]}\n  path: a.bin\n  hash: md5\nmeta:\n  by: me\n");
}

TEST_F(Pointers, OutputsComeAndGoAndANewOneFollowsThePin) {
  EXPECT_EQ(
      rewritten(
          "outs:\n  - path: gone-now.bin\n    remote: r\n# stays\n  - path: \"a.bin\"\n    md5:\ndesc: d",
          {"b.bin", "a.bin"}),
      "outs:\n# stays\n- path: a.bin\n  md5: " MD5_A
      "\n  size: 1\n  hash: md5\n"
      "- path: b.bin\n  remote: r\n  md5: " MD5_BB "\n  size: 2\n  hash: md5\ndesc: d\n");
}

TEST_F(Pointers, WindowsLineEndsAByteOrderMarkAndBracesStay) {
  EXPECT_EQ(rewritten("\xEF\xBB\xBFouts:\r\n- path: a.bin\r\n- {path: b.bin}", {"a.bin", "b.bin"}),
            "\xEF\xBB\xBFouts:\r\n- path: a.bin\r\n  md5: " MD5_A
            "\r\n  size: 1\r\n  hash: md5\r\n"
            "- {path: b.bin, md5: " MD5_BB ", size: 2, hash: md5}\r\n");
}

TEST_F(Pointers, AnyNameReadsBackAsItself) {
  const Words names = {"true", "1e5", "007", "a: b", "it's #1", "- x", "[0]", " é ", "null", "*a", "~"};
  for (const std::string& name : names) write(name, "a");
  rewritten("", names);
  const Pointer pointer = Pointer::read(path("p.dvc"));
  Words read_back;
  for (const dvc::Output& output : pointer.outputs()) read_back.push_back(output.path);
  EXPECT_EQ(read_back, names);
  EXPECT_THAT(pointer.text(), testing::HasSubstr("path: '1e5'\n"));
}

TEST_F(Pointers, ALegacyOutputStaysOneUntilItChanges) {
  write("t.txt", "a\r\nb\r\n");
  const std::string legacy = "outs:\n- md5: " + dvc::md5_of("a\nb\n") + "\n  size: 6\n  path: t.txt\n";
  EXPECT_EQ(rewritten(legacy, {"t.txt"}), legacy);
  write("t.txt", "a");
  EXPECT_EQ(rewritten(legacy, {"t.txt"}), "outs:\n- md5: " MD5_A "\n  size: 1\n  path: t.txt\n  hash: md5\n");
}

TEST_F(Pointers, AFaultIsNamedWithItsLine) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "p.dvc: line 1: a pointer needs a list named 'outs'"},
      {"outs:\n  - path: a\n  md5: b\n", "line 3: not valid YAML"},
      {"outs:\n- path: a\n  remot: b\n", "line 3: unknown key 'remot'"},
      {"outs:\n- path: a\n  md5: ../../x\n", "line 3: '../../x' is not an md5"},
      {"outs:\n- path: a\n  path: b\n", "line 3: the key 'path' is there twice"},
      {"outs:\n- path: a\n- path: ./a\n", "line 3: './a' is listed twice"},
      {"outs:\n- size: 1\n", "line 2: an output needs a 'path'"},
      {"outs:\n- path: a\n  size: -1\n", "line 3: 'size' must be a whole number"},
      {"outs:\n- path: a\n---\nouts:\n", "line 3: a second YAML document"},
  };
  for (const auto& fault : cases) {
    EXPECT_THAT([&] { return Pointer("p.dvc", fault.first); },
                testing::ThrowsMessage<Error>(testing::HasSubstr(fault.second)));
  }
}

}  // namespace
}  // namespace twinproof::test

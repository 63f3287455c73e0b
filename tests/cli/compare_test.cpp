// These run `twinproof compare` on files as programs and people really leave them.
#include <fmt/format.h>
#include <sched.h>

#include <cmath>

#include "base/json.h"
#include "support/sandbox.h"

namespace twinproof::test::compare_command {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;

class CompareCommand : public Sandbox {
 protected:
  Ran compare(const std::string& arguments) const { return twinproof("compare " + arguments); }

  template <class T>
  static std::string bytes_of(const std::vector<T>& values) {
    return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
  }

  static std::string npy(const std::string& dictionary, const std::string& data) {
    return "\x93NUMPY\1\0"s + bytes_of<uint16_t>({static_cast<uint16_t>(dictionary.size())}) + dictionary +
           data;
  }

  static std::string floats_npy(const std::string& shape, const std::vector<float>& values) {
    return npy(fmt::format("{{'descr': '<f4', 'fortran_order': False, 'shape': ({}), }}", shape),
               bytes_of(values));
  }

  static std::string safetensors(const std::string& header, const std::string& data) {
    return bytes_of<uint64_t>({header.size()}) + header + data;
  }

  /// Runs under a limit of `ulimit`, except with a sanitizer, whose reserved memory would exceed it.
  Ran limited(const std::string& limit, const std::string& arguments) const {
    // The command gets one core, since each thread's stack counts too.
    return shell(fmt::format("ulimit {}; taskset -c {} twinproof compare {}", kIsSanitized ? "-c 0" : limit,
                             sched_getcpu(), arguments));
  }
};

class NumPy : public CompareCommand {
 protected:
  void SetUp() override {
    const bool has_numpy = fs::exists(kPython) && execute({kPython, "-c", "import numpy"}).code == 0;
    NEEDS(has_numpy, "install python3-numpy");
  }

  Ran python(const std::string& code) const {
    return execute({kPython, "-c", "import numpy as np\nrng = np.random.default_rng(7)\n" + code});
  }

  static constexpr const char* kPython = "/usr/bin/python3";
};

TEST_F(NumPy, EveryTypeOrderAndEndiannessReadsAsItsValues) {
  ASSERT_THAT(python(R"(
import os
for folder in 'plain', 'saved': os.mkdir(folder)
base = rng.integers(0, 100, (3, 4, 5)) - 20
arrays = {}
for code in 'f2 f4 f8 i1 i2 i4 i8 u1 u2 u4 u8 b1'.split():
    values = {'f': base / 4, 'i': base, 'u': base + 20, 'b': base > 30}[code[0]]
    for end, mark in ('le', '<'), ('be', '>'):
        for order in 'CF':
            arrays[f'{code}{end}{order}'] = np.asarray(values, mark + code, order)
arrays['scalar'] = np.float32(2.5)
arrays['halves'] = np.arange(65536, dtype='u2').view('f2')
plain = {name: np.array(array, '<f8', order='C') for name, array in arrays.items()}
arrays['complex'] = np.asfortranarray(base + 1j * base[::-1], 'c8')
plain['complex'] = np.stack([base, base[::-1]], -1) * 1.0
for n, (name, array) in enumerate(arrays.items()):
    np.save(f'plain/{name}', plain[name])
    with open(f'saved/{name}.npy', 'wb') as file: np.lib.format.write_array(file, np.asanyarray(array), (1 + n % 3, 0))
np.savez('plain', **plain); np.savez_compressed('saved', **arrays)
arrays['i4beF'][2, 1, 3] += 1; del arrays['scalar']
np.savez('wrong', **arrays)
)"),
              exits(0));
  const char* all = "PASS: 66489 values identical, and 2048 null or not finite";
  EXPECT_THAT(compare("plain saved"), exits(0, {all}));
  EXPECT_THAT(compare("plain.npz saved.npz"), exits(0, {all}));
  EXPECT_THAT(compare("plain.npz wrong.npz"),
              exits(1, {"scalar is missing", "i4beF: 1 of 60 differ, first at [2, 1, 3]"}));
  EXPECT_THAT(compare("plain.npz wrong.npz --key f* --key i*=abs:1"), exits(0));
  EXPECT_THAT(compare("plain.npz wrong.npz --key i*=abs:1 --key i4be?=exact"), exits(1));
  EXPECT_THAT(compare("plain.npz wrong.npz --key f* --key nothing"),
              exits(1, {"'nothing' matches no value"}));
}

TEST_F(NumPy, VerdictsAgreeWithIsclose) {
  const Ran made = python(R"(
for case in range(24):
    count, atol, rtol = rng.integers(1, 3000), [0, 1e-8, 1e-3][case % 3], [1e-5, 0, 1e-2, 0.5][case % 4]
    e = (rng.standard_normal(count) * 10.0 ** rng.integers(-6, 4, count)).astype(['f8', 'f4'][case // 12])
    # Errors around the bound: many on it, to the last bit, and in every other case none far beyond.
    share = np.where(rng.random(count) < 0.3, 1, rng.random(count) * 2) * (0.45 if case % 2 else 1)
    a = (e + rng.choice([-1, 1], count) * share * (atol + rtol * np.abs(e.astype('f8')))).astype(e.dtype)
    np.save(f'e{case}', e); np.save(f'a{case}', a)
    print((~np.isclose(a.astype('f8'), e.astype('f8'), rtol, atol)).sum(), f'e{case}.npy a{case}.npy --abs {atol} --rel {rtol}')
)");
  ASSERT_THAT(made, exits(0));
  std::istringstream cases(made.out);
  std::array<int, 2> verdicts{};
  uint64_t rejected = 0;
  for (std::string arguments; cases >> rejected && std::getline(cases, arguments);) {
    const Ran ran = compare(arguments + " --json");
    EXPECT_EQ(ran.code, rejected > 0 ? 1 : 0) << arguments;
    EXPECT_EQ(base::parse_json(ran.out)["rejected"], rejected) << arguments;
    ++verdicts[rejected > 0 ? 1 : 0];
  }
  EXPECT_THAT(verdicts, testing::Each(testing::Ge(8)));
}

TEST_F(NumPy, WhatIsNoPlainTensorIsRefusedByName) {
  ASSERT_THAT(python(R"(
import zipfile
np.save('ok', np.float32([1, 2.5])); np.savez('ok', x=np.arange(5000.))
np.save('void', np.uint16([0x3F80, 0x4020]).view('V2'))
np.save('codes', np.int16([0x3F80, 0x4070])); np.save('right_codes', np.int16([0x3F80, 0x4020]))
np.save('objects', np.array([{}, 1])); np.save('records', np.zeros(2, [('x', 'f4')])); np.save('texts', np.array(['a']))
whole = open('ok.npz', 'rb').read()
open('cut.npz', 'wb').write(whole[:9000])
open('flipped.npz', 'wb').write(whole[:9000] + b'\x55' + whole[9001:])
at = whole.rindex(b'PK\1\2') + 24
open('boastful.npz', 'wb').write(whole[:at] + b'\xF0\xFF\xFF\x7F' + whole[at + 4:])
with zipfile.ZipFile('other.npz', 'w') as file: file.writestr('data.pkl', 'x')
)"),
              exits(0));
  EXPECT_THAT(compare("ok.npy void.npy --dtype bf16"), exits(0, {"2 values identical"}));
  EXPECT_THAT(compare("right_codes.npy codes.npy --dtype bf16 --rel 0.01"),
              exits(1, {"3.75 instead of 2.5"}));
  const std::map<std::string, std::string> causes = {{"void.npy", "--dtype"},
                                                     {"objects.npy", "pickled"},
                                                     {"records.npy", "named fields"},
                                                     {"texts.npy", "'U1'"},
                                                     {"cut.npz", "truncated"},
                                                     {"flipped.npz", "x: it is damaged"},
                                                     {"boastful.npz", "more than the archive can hold"},
                                                     {"other.npz", "data.pkl, which is no .npy"}};
  for (const auto& [file, cause] : causes)
    EXPECT_THAT(compare(fmt::format("ok{} {}", file.substr(file.size() - 4), file)),
                exits(2, {file + ": ", cause}));
}

TEST_F(CompareCommand, DamagedFilesExitTwoNamingTheCauseUnderAMemoryCap) {
  const std::string good = floats_npy("2,", {1, 2});
  const auto one_tensor = [](const std::string& shape, const std::string& offsets) {
    return safetensors(
        fmt::format(R"({{"x": {{"dtype": "F32", "shape": [{}], "data_offsets": [{}]}}}})", shape, offsets),
        "12345678");
  };
  std::string axes;
  for (int i = 0; i < 33; ++i) axes += "1,";
  const std::vector<std::array<std::string, 3>> files = {
      {"f.npy", "", "is empty"},
      {"f.npy", good.substr(0, 7), "truncated"},
      {"f.npy", good.substr(0, 30), "truncated"},
      {"f.npy", good.substr(0, good.size() - 1), "takes 8 bytes, but the file has 7"},
      {"f.npy", good + "x", "something follows"},
      {"f.npy", floats_npy("1000000, 1000000", {1}), "takes 4000000000000 bytes"},
      {"f.npy", floats_npy("4611686018427387904, 4", {}), "no tensor can have the shape"},
      {"f.npy", floats_npy("-2,", {1, 2}), "no tensor can have the shape"},
      {"f.npy", floats_npy(axes, {1}), "at most 32 axes"},
      {"f.npy", npy("{'descr': '<f4'}", ""), "header is damaged"},
      {"f.npy", "\x93NUMPY\2\0\xFF\xFF\xFF\xFF{"s, "declares a header of 4294967295 bytes"},
      {"f.npy", "[1, 2]", "named as npy, but holds json"},
      {"f.npy", "version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"},
      {"f.npz", good, "named as npz, but holds npy"},
      {"f.json", "<VMAF version=\"3\">", "named as json, but holds xml"},
      {"f.json", std::string(1'000'000, '['), "deeper than 100"},
      {"f.safetensors", "\xFF\xFF\xFF\xFF\xFF\xFF\xFF\x7F{}", "declares a header of"},
      {"f.safetensors", one_tensor("400", "0, 1600"), "x: it ends at byte 1600"},
      {"f.safetensors", one_tensor("3", "0, 8"), "takes 12 bytes"},
      {"f.safetensors", one_tensor("1", "4, 8"), "byte 0 of its data belongs to no tensor"},
      {"f.xml", "<VMAF>\n<frames><frame frameNum=\"0\" a=\"1", "line 2"},
      {"f.xml", "<VMAF><frames/><score value=\"1\"/></VMAF>", "it has <score>"},
      {"f.csv", "a,b\n1,2\n3", "line 3 has 1 cell"},
      {"f.csv", "a,b\n1,\"2", "line 2: a quote is never closed"},
      {"f.csv", "a,a\n1,2", "two columns are named 'a'"},
      {"f.tsv", "a\tb\n1,234\t2", "line 2: the comma in 1,234"},
      {"f.csv", "\r\n,,\r\n", "is empty"},
      {"f.csv", "\0\1\2"s, "byte 0 is NUL"}};
  for (const auto& [name, bytes, cause] : files) {
    write(name, bytes);
    EXPECT_THAT(limited("-v 1000000", name + " " + name), exits(2, {name + ": ", cause}));
  }
  EXPECT_THAT(compare("f.csv absent.csv"), exits(2, {"absent.csv: No such file"}));
}

TEST_F(CompareCommand, SizeAndNestingHaveLimits) {
  std::string nested;
  for (int i = 0; i < 200'000; ++i) nested += "<a>";
  for (int i = 0; i < 200'000; ++i) nested += "</a>";
  write("deep.xml", "<VMAF><frames>" + nested + "</frames></VMAF>");
  EXPECT_THAT(limited("-v 1000000", "deep.xml deep.xml"), exits(2, {"it has <a>"}));

  write("ring/x.json", "[1]");
  fs::create_directory_symlink(".", path("ring/again"));
  EXPECT_THAT(limited("-v 1000000", "ring ring"), exits(2, {"deeper than 32 folders"}));

  if (kIsSanitized) return;
  ASSERT_THAT(shell("{ echo '['; yes '{\"a\":[]},' | head -n 4000000; echo '1]'; } > wide.json"), exits(0));
  EXPECT_THAT(limited("-v 400000", "wide.json wide.json"), exits(2, {"out of memory"}));
}

TEST_F(CompareCommand, LargeTensorsTakeLittleHeap) {
  for (const char* name : {"e.npy", "a.npy"}) {
    write(name, floats_npy("4096, 8192", {name[0] == 'e' ? 1.F : 2.F}));
    fs::resize_file(path(name), fs::file_size(path(name)) - 4 + (size_t{128} << 20));
  }
  EXPECT_THAT(limited("-d 64000", "e.npy a.npy"), exits(1, {"1 of 33554432 differ"}));
}

TEST_F(CompareCommand, ATableReadsTheSameHoweverItWasSaved) {
  write("clean.csv", "name,time,error\nfirst,1.5,-2e-3\n\"a, \"\"b\"\"\",3,nan\n");
  const std::vector<std::string> saved = {
      "\xEF\xBB\xBFname,time,error\r\nfirst,1.5,-2e-3\r\n\"a, \"\"b\"\"\",3,nan\r\n",
      "name;time;error\nfirst;1,5;−0,002\n\"a, \"\"b\"\"\";3;NaN",
      "sep=;\nname;time;error\nfirst;1.5;-2E-03\n\"a, \"\"b\"\"\";3;nan\n;;\n",
      "name,time,error,\nfirst,1.5,-2e-3,\n\"a, \"\"b\"\"\",3,nan,\n\n",
      "# by a script\rerror\tname\ttime\r-2e-3\tfirst\t+1.50\rnan\ta, \"b\"\t3\r",
      "\"name\", \"time\", \"error\"\n\"first\", \"1.5\", -2e-3\n\"a, \"\"b\"\"\", 3.0 , nan\n"};
  for (const std::string& text : saved) {
    write("saved.csv", text);
    EXPECT_THAT(compare("clean.csv saved.csv"), exits(0, {"5 values identical, and 1 null"})) << text;
  }
  EXPECT_THAT(shell("twinproof compare --format csv clean.csv <(iconv -t UTF-16 clean.csv)"),
              exits(0, {"5 values identical"}));
  write("saved.csv", "name;time;error\nfirst;1,6;-0,002\n\"a, \"\"b\"\"\";3;");
  EXPECT_THAT(compare("clean.csv saved.csv"),
              exits(1, {"/time/0: 1.6 instead of 1.5", "/error/1: null instead of nan"}));
  write("clean.csv", "run,x\n0,1\n# 1,2\n");
  write("saved.csv", "run,x\n0,1\n# 1,3\n");
  EXPECT_THAT(compare("clean.csv saved.csv"), exits(1, {"3 instead of 2"}));
}

TEST_F(CompareCommand, TwoReportsOfOneErrorAreNoAgreement) {
  for (const char* name : {"a.json", "b.json"}) write(name, R"({"error": "no device"})");
  EXPECT_THAT(compare("a.json b.json"), exits(1, {"nothing to compare but bookkeeping"}));
}

TEST_F(CompareCommand, AVmafLogAgreesWithItselfInEveryFormat) {
  ASSERT_THAT(twinproof("fixture r.y4m d.y4m --width 64 --height 64 --frames 3"), exits(0));
  for (const char* format : {"json", "xml", "csv"}) {
    for (const char* clip : {"d", "r"}) {
      ASSERT_THAT(twinproof(fmt::format(
                      "score -r r.y4m -d {1}.y4m -n --feature psnr_hvs --feature motion --{0} -o {1}.{0}",
                      format, clip)),
                  exits(0));
    }
  }
  for (const char* pair : {"d.json d.xml", "d.xml d.csv", "d.csv d.json", "r.json r.xml", "r.csv r.json"})
    EXPECT_THAT(compare(pair), exits(0, {"identical", "cannot show differences under 1e-6"})) << pair;
  EXPECT_THAT(compare("d.xml r.csv --places 2"),
              exits(1, {"psnr_hvs: 3 of 3 beyond abs 0.005, first at frame 0: inf instead of"}));
  EXPECT_THAT(compare("d.xml r.json --key *motion*"), exits(0));
}

TEST_F(CompareCommand, RawFilesTakeTheirLayoutFromFlagsOrFromTheOtherSide) {
  write("e.npy", floats_npy("2, 2", {1, 2.5, 3, 4}));
  write("a.bin", bytes_of<float>({1, 2.5, 3, 4}));
  write("wide.bin", bytes_of<double>({1.001, 2.5, 3, 4}));
  write("padded.bin", bytes_of<uint16_t>({0x3F80, 0x4020, 0xFFFF, 0x4040, 0x4080, 0xFFFF}));
  write("e.csv", "1,2.5\n3,4\n");
  for (const char* same : {"e.npy a.bin", "a.bin e.npy", "e.csv e.npy",
                           "e.npy padded.bin --dtype bfloat16 --shape 2,2 --strides 3,1"})
    EXPECT_THAT(compare(same), exits(0, {"4 values identical"})) << same;
  const std::string mixed =
      "wide.bin padded.bin --expected-dtype fp64 --dtype bf16 --shape 2,2 --strides 3,1 --expected-strides "
      "2,1";
  EXPECT_THAT(compare(mixed), exits(1, {"1 instead of 1.001", "ulp 0"}));
  EXPECT_THAT(compare(mixed + " --ulp 0"), exits(0));
  EXPECT_THAT(compare("a.bin wide.bin --dtype fp32"), exits(1, {"shape [8], not [4]"}));
  EXPECT_THAT(compare("a.bin wide.bin --dtype fp32 --shape 2,2"),
              exits(2, {"wide.bin: fp32 [2, 2] takes 16 bytes"}));
  EXPECT_THAT(compare("e.npy a.bin --shape 2,2 --strides 9,1"), exits(2, {"takes 44 bytes"}));
  EXPECT_THAT(compare("a.bin wide.bin --abs 1"), exits(2, {"--dtype"}));
  EXPECT_THAT(compare("a.bin a.bin --dtype fp23"), exits(2, {"did you mean"}));
}

TEST_F(CompareCommand, SafetensorsOfDifferentTypesCompareByName) {
  write("e.safetensors",
        safetensors(R"({"__metadata__":{"by":"x"},"b":{"dtype":"F32","shape":[2],"data_offsets":[0,8]},)"
                    R"("a":{"dtype":"I8","shape":[],"data_offsets":[8,9]}}  )",
                    bytes_of<float>({1, 448}) + "\7"));
  write("a.safetensors", safetensors(R"({"a":{"dtype":"U8","shape":[],"data_offsets":[0,1]},)"
                                     R"("b":{"dtype":"F8_E4M3","shape":[2],"data_offsets":[1,3]}})",
                                     "\7\x38\x7E"));
  EXPECT_THAT(compare("e.safetensors a.safetensors"), exits(0, {"3 values identical"}));
}

TEST_F(CompareCommand, FoldersPairTheirFilesByPath) {
  for (const std::string side : {"e", "a"}) {
    write(side + "/layer/y.npy", floats_npy("2,", {1, side == "e" ? 2.F : 2.25F}));
    write(side + "/scores.json", R"({"loss": 0.5})");
    write(side + "/." + side, "hidden");
  }
  EXPECT_THAT(compare("e a"), exits(1, {"layer/y.npy: 1 of 2 differ"}));
  EXPECT_THAT(compare("e a --key layer/*=abs:0.25 --key loss"), exits(0, {"3 values within tolerance"}));
  write("e/more.json", R"({"loss": 1})");
  write("a/extra.txt", "x");
  EXPECT_THAT(compare("e a --abs 1"),
              exits(1, {"more.json: the file is missing", "extra.txt: the file is not in the expected"}));
  EXPECT_THAT(compare("e a --key loss"), exits(1, {"more.json: the file is missing"}));
  EXPECT_THAT(compare("e a --key scores.json:loss"), exits(0, {"1 value identical"}));
  EXPECT_THAT(compare("e a/scores.json"), exits(2, {"only one is a folder"}));
}

TEST_F(CompareCommand, FlagsThatMakeNoSenseAreRefused) {
  write("e.json", "[0.001, 0.002]");
  write("a.json", "[0.001, 0.003]");
  for (const char* flags :
       {"--abs nan", "--abs -1", "--rel inf", "--ulp 1.5", "--ulp 1 --abs 1", "--terms 9",
        "--abs 1 --at-terms 9", "--key x=asb:1", "--key x --key x", "--html a.json", "--format jsn"}) {
    EXPECT_THAT(compare("e.json a.json "s + flags), exits(2)) << flags;
  }
  EXPECT_THAT(compare("e.json a.json --abs 1e-4 --terms 400 --at-terms 1"), exits(0, {"abs 2.00e-03"}));
  EXPECT_THAT(compare("e.json a.json --abs 0.01 --audit"), exits(1, {"zeros would satisfy abs 0.01"}));
  EXPECT_THAT(compare("e.json ./e.json"), exits(2, {"e.json and ./e.json are the same file"}));
}

TEST_F(CompareCommand, NothingIsComparedWithItself) {
  write("e/deep/y.json", "[1, 5, 7]");
  write("a/deep/y.json", "[1, 5, 7]");
  EXPECT_THAT(compare("e a"), exits(0));
  fs::create_directory_symlink("e", path("link"));
  EXPECT_THAT(compare("e link"), exits(2, {"the same folder"}));
  fs::remove(path("a/deep/y.json"));
  fs::create_hard_link(path("e/deep/y.json"), path("a/deep/y.json"));
  EXPECT_THAT(compare("e a"), exits(2, {"e/deep/y.json and a/deep/y.json are the same file"}));
}

TEST_F(CompareCommand, NumPysWordsAndNoiseAreTolerances) {
  write("e.json", R"({"y": [1.5, 8], "bias": [3e-5, -1e-5]})");
  write("a.json", R"({"y": [1.5, 8.5], "bias": [0, 0]})");
  EXPECT_THAT(compare("e.json a.json --atol 1e-3 --rtol 0.1"),
              exits(1, {"/bias/* is no closer to the expected result than zeros", "abs 0.001 + rel 0.1"}));
  EXPECT_THAT(compare("e.json a.json --key y=rtol:0.1 --key bias=atol:1e-3,noise:1e-4"), exits(0));
  EXPECT_THAT(compare("e.json a.json --key y=rtol:0.1 --key bias=atol:1e-3,noise:1e-6"), exits(1));
}

TEST_F(CompareCommand, AKeyThatOnlySelectsLeavesIntegersExact) {
  write("e.json", R"({"ids": [100, 250], "y": 0.5})");
  write("a.json", R"({"ids": [101, 250], "y": 0.5})");
  EXPECT_THAT(compare("e.json a.json --rel 0.1 --key ids --key y"),
              exits(1, {"101 instead of 100", "holds integers"}));
  EXPECT_THAT(compare("e.json a.json --rel 0.1 --key ids"), exits(0));
  EXPECT_THAT(compare("e.json a.json --key ids=abs:1 --key y"), exits(0));
}

TEST_F(CompareCommand, ATensorOfNanOrOfNothingIsNotSavedByItsNeighbour) {
  for (const std::string side : {"e", "a"}) {
    write(side + "/n.json", R"({"n": 2})");
    write(side + "/y.npy", floats_npy("2,", {NAN, NAN}));
  }
  EXPECT_THAT(compare("e a"), exits(1, {"y.npy: the tensor has nothing but null, NaN or infinity"}));
  for (const std::string side : {"e", "a"}) write(side + "/y.npy", floats_npy("0,", {}));
  EXPECT_THAT(compare("e a"), exits(1, {"since y.npy is empty on both sides"}));
}

TEST_F(CompareCommand, ThePageShowsAHeatMapInABrowserAndKeepsNamesAsText) {
  NEEDS(is_installed("chromium"), "install chromium");
  write("e.json", R"({"<img src=x>": [[1, 2, 3], [4, 5, 6]]})");
  write("<script>.json", R"({"<img src=x>": [[1, 2, 3.5], [NaN, 5, 6]]})");
  ASSERT_THAT(execute({built(), "compare", "e.json", "<script>.json", "--html", "page.html"}), exits(1));
  const Ran page = browse(path("page.html"));
  EXPECT_THAT(page, exits(0, {"aria-label=\"Heat map", "from 0, 2: 0.5", "from 1, 0: not two numbers",
                              "&lt;script&gt;.json"}));
  EXPECT_THAT(page.out, Not(HasSubstr("<script")));
  EXPECT_THAT(page.out, Not(HasSubstr("><img")));
}

TEST_F(CompareCommand, ALedgerStepUsesTheSameEngine) {
  write("e.bin", bytes_of<double>({0.001, 0.004, 0.002, 0.003}));
  write("a.bin", bytes_of<float>({0.001F, 0.004F, 0.002F, 0.003F}));
  const std::string step =
      "reference = 'cp e.bin {output}'\ntwin = 'cp a.bin {output}'\nformat = 'raw'\ndtype = 'fp32'\n"
      "reference_dtype = 'fp64'\nshape = [2, 2]\nrepeat = 2\nbaseline = 'identical'\n";
  row(step);
  EXPECT_THAT(run(), exits(1, {"rounding noise", "would pass with: abs"}));
  row(step + "tolerance = { ulp = 0 }\naudit = true");
  EXPECT_THAT(twinproof("run --out first"), exits(0, {"audited"}));
  EXPECT_THAT(run("--baseline first"), exits(0, {"2 outputs identical to the baseline"}));
  row(step + "tolerance = { abs = 0.01 }");
  EXPECT_THAT(run(), exits(0, {"zeros would satisfy abs 0.01"}));
  row(step + "tolerance = { abs = 0.01 }\naudit = true");
  EXPECT_THAT(run(), exits(1, {"zeros would satisfy abs 0.01"}));
  row(step + "tolerance = { abs = 0.01 }\naudit = false");
  EXPECT_THAT(run().out, Not(HasSubstr("zeros")));
  row("twin = 'true'\ndtype = 'fp32'");
  EXPECT_THAT(run(), exits(2, {"twinproof.toml:", "dtype needs format"}));
}

TEST_F(CompareCommand, ALedgerStepMayWriteAFolder) {
  write("e/y.npy", floats_npy("2,", {1, 2}));
  write("a/y.npy", floats_npy("2,", {1, 2.5}));
  const std::string step =
      "reference = 'cp -r e {output}'\ntwin = 'cp -r a {output}'\nformat = 'folder'\nrepeat = 2\n";
  row(step);
  EXPECT_THAT(run(), exits(1, {"y.npy: 1 of 2 differ"}));
  row(step + "keys = { '*.npy' = { rms = 0.2 } }");
  EXPECT_THAT(run(), exits(0));
}

}  // namespace
}  // namespace twinproof::test::compare_command

// Files as NumPy, PyTorch and safetensors write them are read as the values that they hold.
#include <fmt/format.h>

#include <cmath>

#include "kit/compare/read/tensor_files.h"
#include "support/sandbox.h"

namespace twinproof::test::readers_test {
namespace {

using namespace std::string_literals;

class Readers : public Sandbox {
 protected:
  Ran compare(const std::string& arguments) const { return twinproof("compare " + arguments); }

  Ran tables(const std::string& extension, const std::string& expected, const std::string& actual,
             const std::string& flags = "") const {
    write("e" + extension, expected);
    write("a" + extension, actual);
    return compare(fmt::format("e{0} a{0} {1}", extension, flags));
  }

  static std::string little_endian(uint64_t value, size_t bytes) {
    return {reinterpret_cast<const char*>(&value), bytes};
  }

  void npy(const std::string& name, const std::string& type, int count, const std::string& data) const {
    const std::string header =
        fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({},)}}", type, count);
    write(name, "\x93NUMPY\1\0"s + little_endian(header.size(), 2) + header + data);
  }

  void safetensors(const std::string& name, const std::string& header, const std::string& data) const {
    write(name, little_endian(header.size(), 8) + header + data);
  }

  void one_tensor(const std::string& name, const std::string& type, int count,
                  const std::string& data) const {
    safetensors(name,
                fmt::format(R"({{"x":{{"dtype":"{}","shape":[{}],"data_offsets":[0,{}]}}}})", type, count,
                            data.size()),
                data);
  }

  compare::Tensor loaded(const std::string& name) const {
    return compare::read_safetensors(compare::MappedBytes::of(base::MappedFile::open(path(name))))
        .at("x")
        .load();
  }

  /// Writes the older format that is not a zip archive, with one storage, "0", of the bytes 1, 2 and 3.
  void legacy_pt(const std::string& name, const std::string& opcodes, bool has_storage = false) const {
    write(name, "\x80\2\x8A\n"s + std::string(compare::kLegacyPtSignature) + ".N.}." + opcodes + "." +
                    (has_storage ? "]U\0010a." + little_endian(3, 8) + "\1\2\3" : "]."));
  }
};

class PyTorchFiles : public Readers {
 protected:
  void SetUp() override { NEEDS(fs::exists(python_), "run tools/install_test_tools.sh pytorch"); }
  Ran python(const std::string& code) const {
    return execute({python_, "-c", "import numpy as np\n" + code});
  }

 private:
  fs::path python_ = test_tool("pytorch", "python");
};

class NumPyFiles : public PyTorchFiles {};

TEST_F(Readers, AnEmptyCellKeepsItsPlace) {
  EXPECT_THAT(tables(".csv", "1,2\n3,4\n,\n", ",\n1,2\n3,4\n"), exits(1, {"has 3 elements, not 2"}));
  EXPECT_THAT(tables(".csv", "1,2\n3,4\n", "1,,2\n3,,4\n"), exits(1, {"/0 has 3 elements, not 2"}));
  EXPECT_THAT(tables(".csv", "x,y\n1,2\n3,4\n", "x,y\n1,2\n,\n3,4\n"), exits(1, {"/x has 3 elements"}));
  EXPECT_THAT(tables(".csv", "x\n1\n2\n\"\"\n", "x\n\"\"\n1\n2\n"), exits(1, {"/x has 3 elements"}));
  for (const char* extension : {".tsv", ".txt"})
    EXPECT_THAT(tables(extension, "1\t\t2\n\t3\t4\n", "1\t2\t\n3\t\t4\n"), exits(1, {"null"})) << extension;
  EXPECT_THAT(tables(".csv", "1,2\n3,4\n", "\n1,2,\n \n3,4,\n,,\n\n"), exits(0, {"4 values identical"}));
  EXPECT_THAT(tables(".csv", "x,y\n1,2\n", ",,\n,x,y\n,1,2\n"), exits(0, {"2 values identical"}));
}

TEST_F(Readers, BlanksSeparateAndCommentsAreLeftOut) {
  for (const char* text :
       {"  1   2.5 \n\n3\t \t4", "#x, y\n1 2.5 # a; b\n# between\n3 4#\n# end\n", "1\t\t2.5\r\n3\t4\r\n",
        "\t1\t\t2.5\n\t3\t\t4\n", "1, 2.5 # c\n3, 4\n", "1 2,5\n3 4\n", "\xEF\xBB\xBF+1. 25E-1\r3 4\r"}) {
    for (const char* extension : {".txt", ".dat", ""})
      EXPECT_THAT(tables(extension, "1 2.5\n3 4\n", text), exits(0, {"4 values identical"})) << text;
  }
  EXPECT_THAT(tables(".txt", "x y\n1 2\n", "y  x\n2.5 1\n", "--abs 0.1"),
              exits(1, {"/y/0: 2.5 instead of 2"}));
  EXPECT_THAT(tables(".csv", "1,2\n", "1,2\n#N/A,5\n"), exits(1, {"has 2 elements, not 1"}));
  EXPECT_THAT(tables(".txt", "2 1.0\n", "2 1.#INF\n"), exits(1));
}

TEST_F(Readers, AToleranceForPlainBytesIsNeverDroppedInSilence) {
  EXPECT_THAT(tables(".txt", "1 2\n3 4\n", "1 2\n3\n", "--abs 1"), exits(2, {"a.txt", "line 2 has 1 cell"}));
  EXPECT_THAT(compare("e.txt a.txt"), exits(1, {"6 bytes, not 8"}));
  EXPECT_THAT(tables(".txt", "p 1\nq 7\n", "p 1.001\nq 7\n", "--abs 0.01"), exits(2, {"--format txt"}));
  EXPECT_THAT(compare("e.txt a.txt --abs 0.01 --format txt"), exits(0));
  write("e/log", "took 1.0");
  write("a/log", "took 1.1");
  EXPECT_THAT(compare("e a --abs 1"), exits(1, {"compared exactly, without the tolerance"}));
}

TEST_F(Readers, JsonMayBeUtf16) {
  write("e.json", "[1, 2]");
  write("a.json", "\xFF\xFE[\0001\0,\0002\0]\0"s);
  EXPECT_THAT(compare("e.json a.json"), exits(0, {"2 values identical"}));
}

TEST_F(NumPyFiles, WhatSavetxtWritesEqualsItsArray) {
  ASSERT_THAT(python(R"(
import os
for folder in 'npy', 'txt': os.mkdir(folder)
x = np.random.default_rng(1).standard_normal((4, 3))
odd = x.copy(); odd[0] = np.nan, np.inf, -np.inf
for name, array, options in [('plain.txt', x, {}), ('odd.dat', odd, {'fmt': '%.18E'}), ('row', x[:1], {}), ('column.txt', x[:, :1], {}),
        ('vector.txt', x[0], {}), ('noted.txt', x, {'header': 'a, b\n\nc', 'footer': '1 2'}), ('z.txt', x + 1j * x[::-1], {}),
        ('comma.csv', x, {'delimiter': ',', 'footer': 'a,b,c'}), ('wide.txt', x, {'fmt': '%30.18e', 'delimiter': '\t'}),
        ('x.txt.gz', x, {}), ('x.bz2', x, {}), ('x.txt.xz', x, {}), ('x.lzma', x, {})]:
    np.savetxt('txt/' + name, array, **options)
    with open('npy/' + name, 'wb') as file: np.save(file, array)
os.rename('npy/comma.csv', 'comma.npy'); os.rename('txt/comma.csv', 'comma.csv')
whole = open('txt/x.txt.gz', 'rb').read()
open('cut.txt.gz', 'wb').write(whole[:-9]); open('twice.txt.gz', 'wb').write(whole * 2); np.save('twice', np.vstack([x, x]))
np.savetxt('near.txt', [1000 + 1e-4j, 5j]); np.savetxt('z.txt', [1000 + 0j, 5j])
)"),
              exits(0));
  EXPECT_THAT(compare("npy txt"), exits(0, {"values identical"}));
  EXPECT_THAT(compare("comma.csv comma.npy"), exits(0, {"12 values identical"}));
  EXPECT_THAT(compare("twice.npy twice.txt.gz"), exits(0, {"24 values identical"}));
  EXPECT_THAT(compare("twice.npy cut.txt.gz"), exits(2, {"cut.txt.gz: its compressed data is truncated"}));
  EXPECT_THAT(compare("z.txt near.txt --abs 1e-3"), exits(0));
  EXPECT_THAT(compare("z.txt near.txt --abs 1e-5"), exits(1, {"beyond abs 1e-05"}));
}

TEST_F(NumPyFiles, DtypeLeavesRealIntegersAlone) {
  ASSERT_THAT(python(R"(
for side, y, ids in ('e', [0x3F80, 0x4000], [1000, 2000]), ('a', [0x3F81, 0x4000], [1000, 2500]):
    y, ids = np.int16(y), np.int16(ids)
    np.savez(side + '_void', y=y.view('V2'), ids=ids); np.savez(side + '_codes', y=y, ids=ids)
    np.savez(side + '_sole', y=y, ids=np.arange(3))
np.savez('floats', y=np.float32([1, 2]), ids=np.int64([1000, 2500]))
)"),
              exits(0));
  const std::string flags = " --dtype bf16 --abs 0.01";
  EXPECT_THAT(compare("e_void.npz a_void.npz" + flags), exits(1, {"2500 instead of 2000"}));
  EXPECT_THAT(compare("e_sole.npz a_sole.npz" + flags), exits(0, {"5 values"}));
  EXPECT_THAT(compare("floats.npz a_codes.npz" + flags), exits(0, {"4 values"}));
  EXPECT_THAT(compare("e_codes.npz a_codes.npz" + flags), exits(2, {"integers or the bits of bf16"}));
  EXPECT_THAT(compare("e_codes.npz a_codes.npz --key y" + flags), exits(0, {"2 values"}));
  EXPECT_THAT(compare("e_codes.npz a_codes.npz --key y --key ids=exact" + flags),
              exits(1, {"2500 instead of 2000"}));
}

TEST_F(Readers, DtypeLeavesAFoldersRealIntegersAlone) {
  for (const std::string side : {"e", "a"}) {
    npy(side + "/y.npy", "|V1", 2, "8@");
    npy(side + "/mask.npy", "|u1", 2, side == "e" ? "\1\2" : "\2\1");
  }
  EXPECT_THAT(compare("e a --dtype fp8_e4m3 --abs 0.01"), exits(1, {"mask.npy", "2 instead of 1"}));
}

TEST_F(Readers, EveryCodeOfANarrowFloatHasItsValue) {
  for (const auto& [type, bits, fraction, bias, largest] :
       {std::tuple{"F4", 4, 1, 1, 6.0}, {"F6_E2M3", 6, 3, 1, 7.5}, {"F6_E3M2", 6, 2, 3, 28.0}}) {
    const int count = 1 << bits;
    std::string data(count * bits / 8, '\0');
    for (int bit = 0; bit < count * bits; ++bit)
      data[bit / 8] |= static_cast<char>((bit / bits >> bit % bits & 1) << bit % 8);
    one_tensor("x", type, count, data);
    const compare::Tensor tensor = loaded("x");
    for (int code = 0; code < count / 2; ++code) {
      const int field = code >> fraction;
      const double value = std::ldexp(std::ldexp(code % (1 << fraction), -fraction) + (field > 0 ? 1 : 0),
                                      std::max(field, 1) - bias);
      EXPECT_EQ(tensor.at(code), value) << type << " " << code;
      EXPECT_EQ(tensor.at(code + count / 2), -value) << type << " " << code;
    }
    EXPECT_EQ(tensor.at(count / 2 - 1), largest);
  }
}

TEST_F(Readers, AScaleIsExactUnlessAKeyNamesIt) {
  one_tensor("x", "F8_E8M0", 4, "\0\x7F\xFE\xFF"s);
  const compare::Tensor tensor = loaded("x");
  EXPECT_THAT((std::array{tensor.at(0), tensor.at(1), tensor.at(2)}),
              testing::ElementsAre(0x1p-127, 1, 0x1p127));
  EXPECT_TRUE(std::isnan(tensor.at(3)));
  one_tensor("e", "F8_E8M0", 2, "\x7F\x60");
  one_tensor("a", "F8_E8M0", 2, "\x7F\x61");
  EXPECT_THAT(compare("e a --abs 1e-3"), exits(1, {"x: 1 of 2 differ"}));
  EXPECT_THAT(compare("e a --key x=abs:1e-3"), exits(0));
}

TEST_F(Readers, SafetensorsHeadersAreReadAsTheLibraryReadsThem) {
  const std::string x = R"("x":{"dtype":"U8","shape":[2],"data_offsets":[0,2]})";
  safetensors("a.safetensors",
              " \n{" + x + R"(,"__metadata__":null,"z":["C64",[],[2,10]],"none":["F4",[0,3],[2,2]]}  )",
              "0123456789");
  write("b.safetensors", read("a.safetensors"));
  EXPECT_THAT(compare("a.safetensors b.safetensors"), exits(0, {"identical"}));
  for (const auto& [rest, cause] :
       std::map<std::string, std::string>{{x, "twice"},
                                          {R"("y":["U8",[1],[1,2]])", "two tensors"},
                                          {R"("y":["F4",[3],[2,4]])", "does not fill whole bytes"}}) {
    safetensors("b.safetensors", fmt::format("{{{},{}}}", x, rest), "01");
    EXPECT_THAT(compare("a.safetensors b.safetensors"), exits(2, {cause}));
  }
}

TEST_F(Readers, APickleIsBoundedAndNeverRun) {
  const auto view = [](const std::string& layout) {
    return "ctorch._utils\n_rebuild_tensor_v2\n((U\7storagectorch\nByteStorage\nU\0010U\6cuda:0K\3NtQ" +
           layout + "\x89}tR";
  };
  legacy_pt("view.pt", view("K\1K\2\x85K\1\x85"), true);
  write("view.json", "[2, 3]");
  EXPECT_THAT(compare("view.json view.pt"), exits(0, {"2 values identical"}));
  legacy_pt("view.pt", view("K\1K\3\x85K\1\x85"), true);
  EXPECT_THAT(compare("view.json view.pt"), exits(2, {"view.pt: it reaches beyond the 3 elements"}));

  std::string doubling = "U\xFF" + std::string(255, 'x');
  for (int level = 0; level < 60; ++level) doubling += "q\1h\1\x86";
  for (const auto& [opcodes, cause] : std::map<std::string, std::string>{
           {"cos\nmkdir\nU\4made\x85R", "it holds os.mkdir, and no pickled code is run"},
           {"]q\1h\1a", "deeper than 100 levels"},
           {"}q\1U\xFF" + std::string(255, 'k') + doubling + "s", "more than 4194304 values"},
           {"}(U\3a.bK\1U\1a}U\1bK\2su", "a.b: two values have this name"},
           {"h\7", "truncated or damaged"}}) {
    legacy_pt("bad.pt", opcodes);
    EXPECT_THAT(compare("view.json bad.pt"), exits(2, {"bad.pt: ", cause}));
  }
  EXPECT_FALSE(exists("made"));
}

TEST_F(Readers, APickleWithoutNumbersProvesNothing) {
  for (const char* opcodes : {"}", "]", "}(U\1yNU\4modeU\4evalu"}) {
    legacy_pt("e.pt", opcodes);
    legacy_pt("a.pt", opcodes);
    EXPECT_THAT(compare("e.pt a.pt"), exits(1, {"nothing to compare"})) << opcodes;
  }
}

TEST_F(PyTorchFiles, WhatTorchSavesEqualsItsValues) {
  ASSERT_THAT(python(R"(
import collections, torch, zipfile
torch.manual_seed(1)
x = torch.rand(4, 6) * 50 + 1; z = torch.complex(x, -x / 3)
Pair = collections.namedtuple('Pair', 'p q')
t = {name: x.to(getattr(torch, name)) for name in '''float64 float32 float16 bfloat16 float8_e4m3fn float8_e5m2 float8_e4m3fnuz
     float8_e5m2fnuz float8_e8m0fnu int8 int16 int32 int64 uint8 uint16 uint32 uint64 bool'''.split()}
tagged = x.clone(); tagged.note = 1
t.update(turned=x.t(), part=x[1:, 2::2], wide=x[1].expand(3, 6), one=x[2, 3], none=x[:0], weight=torch.nn.Parameter(x), tagged=tagged,
         z=z[1:].t(), z128=z.to(torch.complex128), z32=z.to(torch.complex32), conj=z.conj(), neg=z.clone().conj().imag,
         both=z[0].conj()._neg_view().expand(2, 6))
plain = {name: v.detach().resolve_conj().resolve_neg().to(torch.complex128 if v.is_complex() else torch.float64).numpy() for name, v in t.items()}
layer = torch.nn.Linear(2, 2)
t.update(fp4=torch.tensor([[0x21, 0xF7]], dtype=torch.uint8).view(torch.float4_e2m1fn_x2), layer=layer.state_dict(), step=-2**40,
         pair=Pair(x, [0, 2.5]), top=x.max(0), size=x.shape, root=1j)
plain.update({'fp4': [[.5, 1, 6, -6]], 'layer.weight': layer.weight.detach(), 'layer.bias': layer.bias.detach(), 'step': -2**40,
              'pair.0': x, 'pair.1': [0, 2.5], 'top.0': x.max(0)[0], 'top.1': x.max(0)[1], 'size': [4, 6], 'root': 1j})
np.savez('plain', **plain)
for protocol in 2, 3, 4, 5: torch.save(t, f'p{protocol}.pt', pickle_protocol=protocol)
torch.save(t, 'legacy.bin', _use_new_zipfile_serialization=False)
torch.save(x, 'x.ckpt'); np.save('x', x)
with zipfile.ZipFile('x.ckpt') as source, zipfile.ZipFile('big.pth', 'w', zipfile.ZIP_DEFLATED) as big:
    for name in source.namelist():
        with big.open(name, 'w', force_zip64=True) as file:
            file.write(b'big' if name.endswith('byteorder') else x.numpy().byteswap().tobytes() if name.endswith('data/0') else source.read(name))
for name, mode, lr in ('e', 'train', 0.5), ('a', None, 0.25):
    torch.save({'x': x, 'mode': mode, 'lr': lr, 'on': x.device, 'as': x.dtype, 'seed': 2**64 - 1, 'raw': b'x'}, name + '.pt')
torch.save(layer, 'module.pt'); torch.save({'s': x.to_sparse()}, 'sparse.pt')
torch.save(torch.quantize_per_tensor(x, 1, 0, torch.qint8), 'quantized.pt')
torch.serialization.set_crc32_options(False); torch.save(t, 'unsummed.pt')
)"),
              exits(0));
  for (const char* file : {"p2.pt", "p3.pt", "p4.pt", "p5.pt", "legacy.bin", "unsummed.pt"})
    EXPECT_THAT(compare("plain.npz "s + file), exits(0, {"values identical"})) << file;
  for (const char* file : {"x.ckpt", "big.pth"})
    EXPECT_THAT(compare("x.npy "s + file), exits(0, {"24 values identical"})) << file;
  EXPECT_THAT(compare("e.pt a.pt"), exits(1, {"mode is None, not 'train'", "0.25 instead of 0.5"}));
  EXPECT_THAT(compare("e.pt module.pt"), exits(2, {"torch.nn.modules.linear.Linear", "state_dict()"}));
  EXPECT_THAT(compare("e.pt sparse.pt"), exits(2, {"s: it holds", "to_dense()"}));
  EXPECT_THAT(compare("e.pt quantized.pt"), exits(2, {"dequantize()"}));
}

}  // namespace
}  // namespace twinproof::test::readers_test

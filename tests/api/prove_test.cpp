// `prove` with a subject in C++. tests/python has the rest, with real frameworks.
#include "twinproof/prove.h"

#include <gmock/gmock.h>

#include "passes/operand.h"
#include "support/tensors.h"

namespace twinproof::test::proving {
namespace {

using testing::HasSubstr;

constexpr int64_t kRows = 40;
constexpr int64_t kColumns = 65;

enum class Bug : uint8_t {
  kNone,
  kDropsLast,
  kIgnoresStrides,
  kWritesPastTheEnd,
  kReadsPastTheEnd,
  kRefusesStrides
};

/// The twin and the reference add up each row, from opposite ends.
class RowSums final : public Subject {
 public:
  explicit RowSums(Bug bug) : bug_(bug) {}

  Array allocate(const Blank& blank) override {
    const int bytes = numeric::info_of(blank.type).bytes;
    const auto memory = std::make_shared<std::vector<double>>((blank.length * bytes + 7) / 8 + 1);
    return {{reinterpret_cast<std::byte*>(memory->data()) + blank.offset * bytes, blank.type, blank.shape,
             blank.strides},
            memory};
  }

  std::vector<Result> call(const Call& call, std::span<const Array> arguments) override {
    const TensorView& x = arguments[0].view;
    const Blank blank{x.type, {kRows}, {1}, 0, kRows};
    const Array sums = call.allocate ? call.allocate(blank) : allocate(blank);
    if (x.type == ElementType::kFp64) {
      add_rows<double>(x, sums, false);
    } else {
      add_rows<float>(x, sums, call.callee == Call::Callee::kTwin);
    }
    return {{"sums", sums}};
  }

  bool can_guard() const override { return true; }
  Products products() const override { return Products::kNone; }

 private:
  template <class Real>
  void add_rows(const TensorView& x, const Array& sums, bool is_twin) const {
    const auto has = [&](Bug bug) { return is_twin && bug_ == bug; };
    const std::vector<int64_t> packed = {kColumns, 1};
    if (has(Bug::kRefusesStrides) && x.strides != packed) throw CallFailed("packed rows only", false);
    const std::vector<int64_t>& strides = has(Bug::kIgnoresStrides) ? packed : x.strides;
    const auto* in = static_cast<const Real*>(x.data);
    auto* out = static_cast<Real*>(const_cast<void*>(sums.view.data));
    for (int64_t row = 0; row < kRows; ++row) {
      out[row] = 0;
      for (int64_t k = has(Bug::kDropsLast) ? 1 : 0; k < kColumns; ++k)
        out[row] += in[row * strides[0] + (is_twin ? kColumns - 1 - k : k) * strides[1]];
    }
    if (has(Bug::kWritesPastTheEnd)) out[kRows] = 0;
    if (has(Bug::kReadsPastTheEnd)) out[0] += 0 * in[kRows * kColumns];
  }

  Bug bug_;
};

Proof proof_of(Bug bug) {
  const std::vector<float> values = uniform_floats(kRows * kColumns, -1, 1);
  const std::array arguments = {Argument{"x", {TensorView(values.data(), {kRows, kColumns})}}};
  RowSums subject(bug);
  OpenDevices devices;
  return prove(subject, arguments, {}, devices);
}

TEST(Prove, PassesARightTwinAndNotesWhatItRefuses) {
  const Proof proof = proof_of(Bug::kNone);
  EXPECT_TRUE(proof.report.passed()) << proof.text;
  EXPECT_THAT(proof.notes, testing::IsEmpty());
  const Proof picky = proof_of(Bug::kRefusesStrides);
  EXPECT_TRUE(picky.report.passed()) << picky.text;
  EXPECT_THAT(picky.notes, testing::ElementsAre(HasSubstr("packed rows only")));
}

TEST(Prove, NamesTheProbeThatFindsEachBug) {
  const std::vector<std::tuple<Bug, std::string, std::string>> bugs = {
      {Bug::kDropsLast, "given values", "the last 1 of the 65 indices along axis 1 of x"},
      {Bug::kIgnoresStrides, "layouts", "x column-major"},
      {Bug::kWritesPastTheEnd, "guards", "writes out of bounds"},
      {Bug::kReadsPastTheEnd, "guards", "just outside each argument"}};
  for (const auto& [bug, probe, words] : bugs) {
    const Proof proof = proof_of(bug);
    EXPECT_FALSE(proof.report.passed());
    EXPECT_EQ(proof.failed_probe, probe);
    EXPECT_THAT(proof.text, HasSubstr(words));
  }
}

}  // namespace
}  // namespace twinproof::test::proving

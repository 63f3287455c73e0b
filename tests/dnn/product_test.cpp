// The engines' matrix products, in every layout for which they have a path of their own, against the
// definition.
#include <fmt/format.h>

#include <random>

#include "kernels/dnn/engines/kernel.h"
#include "kernels/gpu/module.h"
#include "kernels/gpu/transfer.h"
#include "support/sandbox.h"
#include "support/sums.h"

namespace twinproof::test::product_test {
namespace {

struct Shape {
  int64_t rows, columns, terms;
  /// Each matrix has so many unused numbers after each run, and before its first.
  int64_t gap;
};

struct Case {
  Shape shape;
  bool a_along_terms, b_along_terms, adds;

  static constexpr int64_t kBatch = 2;

  int64_t blocks() const { return numeric::ceil_div(shape.terms, dnn::Product::kBlock); }
  /// Any one matrix fits.
  int64_t room() const {
    const int64_t lines = std::max(shape.rows, shape.columns) + 2 * shape.gap;
    return lines * std::max(lines, shape.terms + shape.gap);
  }
  int64_t numbers() const { return (2 + blocks()) * kBatch * room(); }

  /// `memory` holds a, b and the copies of c.
  dnn::Product in(double* memory) const {
    const auto [rows, columns, terms, gap] = shape;
    dnn::Product product{memory + gap, memory + kBatch * room() + gap, memory + 2 * kBatch * room() + gap};
    product.batch.then(kBatch, {room(), room(), room()});
    product.rows.then(rows, {a_along_terms ? terms + gap : 1, columns + gap});
    product.columns.then(columns, {b_along_terms ? terms + gap : 1, 1});
    product.depth.then(terms, {a_along_terms ? 1 : rows + gap, b_along_terms ? 1 : columns + gap});
    product.blocks = blocks();
    product.block_stride = kBatch * room();
    product.adds = adds && blocks() == 1;
    return product;
  }
};

class Products : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "cpu") return;
    if (const auto reason = why_absent(GetParam())) GTEST_SKIP() << *reason;
    module_ = gpu::Module::find(GetParam());
    device_ = module_->open_device();
    if (!device_->has_double()) GTEST_SKIP() << "the device has no fp64";
  }

  void multiply(const Case& one, std::vector<double>& memory) {
    if (!module_) return dnn::multiply_in_tiles(one.in(memory.data()));
    const auto bytes = std::as_writable_bytes(std::span(memory));
    const gpu::Memory copy = device_->copy_of(bytes.data(), bytes.size());
    const auto stream = device_->make_stream();
    module_->library().function<decltype(dnn::enqueue_step)>("twinproof_dnn_enqueue")(
        *stream, one.in(static_cast<double*>(copy.get())));
    gpu::Downloader(*device_).copy(*stream, bytes, static_cast<const std::byte*>(copy.get()));
  }

 private:
  std::optional<gpu::Module> module_;
  std::unique_ptr<gpu::Device> device_;
};

TEST_P(Products, GiveTheDefinitionsBitsAndWriteNothingElse) {
  std::mt19937 random(20261231);
  for (const Shape& shape : {Shape{130, 14, 34, 2}, Shape{12, 134, 16, 0}, Shape{14, 36, 130, 1},
                             Shape{13, 34, 6, 2}, Shape{12, 12, 4098, 0}}) {
    for (int bits = 0; bits < (shape.terms > dnn::Product::kBlock ? 2 : 8); ++bits) {
      const Case one{shape, (bits & 1) != 0, (bits & 2) != 0, (bits & 4) != 0};
      std::vector<double> expected(one.numbers());
      for (double& value : expected) value = std::uniform_real_distribution(-1.0, 1.0)(random);
      std::vector<double> found = expected;
      const dnn::PlainProduct definition(one.in(expected.data()));
      definition.walk.visit(0, definition.walk.count(), definition);
      multiply(one, found);
      EXPECT_TRUE(found == expected) << fmt::format("{} × {} × {}, layout {}", shape.rows, shape.columns,
                                                    shape.terms, bits);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Products, testing::Values("cpu", "emulated32", "cuda", "hip", "sycl"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace twinproof::test::product_test

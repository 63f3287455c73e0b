#include <algorithm>

#include "kernels/dnn/ops/operations.h"

namespace twinproof::dnn {

void multiply_into(const Array& c, std::vector<Product> products) {
  int64_t blocks = 1;
  for (const Product& product : products)
    blocks = std::max(blocks, numeric::ceil_div(product.depth.count(), Product::kBlock));
  const Array copies = blocks == 1 ? c : c.program->array({blocks, c.elements()});
  for (Product& product : products) {
    product.c = copies.data + (product.c - c.data);
    product.blocks = blocks;
    product.block_stride = c.elements();
    c.program->add(product);
  }
  if (blocks > 1) copy_into(c, reduce(copies, {1, c.elements()}, Combine::kSum).reshaped(c.dims));
}

namespace {

Product product_of(const Array& c, const Array& a, const Array& b) {
  Product product{a.data, b.data, c.data};
  const int row = c.rank() - 2;
  const int column = c.rank() - 1;
  for (int axis = 0; axis < row; ++axis) {
    const int64_t runs = std::min(a.dims[axis], b.dims[axis]);
    const int64_t run = c.dims[axis] / runs;
    const auto within_run = [&](const Array& x) { return x.dims[axis] > runs ? x.strides[axis] : 0; };
    const auto between_runs = [&](const Array& x) { return x.dims[axis] / runs * x.strides[axis]; };
    product.batch.then(runs, {between_runs(a), between_runs(b), between_runs(c)})
        .then(run, {within_run(a), within_run(b), within_run(c)});
  }
  product.rows.then(c.dims[row], {a.strides[row], c.strides[row]});
  product.columns.then(c.dims[column], {b.strides[column], c.strides[column]});
  product.depth.then(a.dims[column], {a.strides[column], b.strides[row]});
  return product;
}

}  // namespace

void matmul_into(const Array& c, const Array& a, const Array& b) {
  const bool needs_packed_copy =
      a.dims.back() > Product::kBlock && c.strides != graph::packed_strides(c.dims);
  const Array sums = needs_packed_copy ? c.program->array(c.dims) : c;
  multiply_into(sums, {product_of(sums, a, b)});
  if (needs_packed_copy) copy_into(c, sums);
}

void add_matmul(const Array& sum, const Array& a, const Array& b) {
  if (a.dims.back() <= Product::kBlock) {
    Product product = product_of(sum, a, b);
    product.adds = true;
    return sum.program->add(product);
  }
  const Array term = sum.program->array(sum.dims);
  matmul_into(term, a, b);
  map_into(sum, {Mode::kAdd}, {sum, term});
}

Results lower(const graph::Matmul& /*matmul*/, const Ports& ports) {
  const Array c = ports.program.array(ports.dims("c"));
  matmul_into(c, ports["a"], ports["b"]);
  return {{"c", c}};
}

}  // namespace twinproof::dnn

#include "kernels/dnn/ops/program.h"

#include <fmt/format.h>

namespace twinproof::dnn {
namespace {

/// A gigabyte of them. Only a stride of a thousand in several axes comes near.
constexpr size_t kMostSteps = size_t{1} << 20;

}  // namespace

Array Program::array(const Dims& dims) {
  int64_t elements = 1;
  for (const int64_t size : dims) {
    if (size > graph::kMostElements / elements)
      throw Error(
          fmt::format("the graph needs a working array of [{}], which is too large", fmt::join(dims, ",")));
    elements *= size;
  }
  const auto spare = unused_.extract(elements);
  void* const memory =
      spare ? spare.mapped() : owned_.emplace_back(machine_.allocate(elements * sizeof(double))).get();
  const std::shared_ptr<void> buffer(memory,
                                     [this, elements](void* freed) { unused_.emplace(elements, freed); });
  return {this, buffer, static_cast<double*>(memory), dims, graph::packed_strides(dims)};
}

Array Program::filled(const Dims& dims, double value) {
  Array out = array(dims);
  add(Fill{walk_over(out), out.data, value});
  return out;
}

Array Program::constant(const std::vector<double>& values) {
  const gpu::Memory& memory = owned_.emplace_back(machine_.upload(std::as_bytes(std::span(values))));
  return {this, memory, static_cast<double*>(memory.get()), {std::ssize(values)}, {1}};
}

Array Program::tabulated(int64_t count, const std::function<double(int64_t)>& value) {
  std::vector<double> values(count);
  for (int64_t i = 0; i < count; ++i) values[i] = value(i);
  return constant(values);
}

std::vector<std::byte> Program::copy_of(std::span<const std::byte> memory) const {
  std::vector<std::byte> bytes(memory.size());
  machine_.download(bytes, memory.data());
  return bytes;
}

void Program::forbid(Array fault, std::string message) {
  faults_.emplace_back(std::move(fault), std::move(message));
}

void Program::check() const {
  for (const auto& [fault, message] : faults_) {
    double value = 0;
    machine_.download(std::as_writable_bytes(std::span(&value, 1)),
                      reinterpret_cast<const std::byte*>(fault.data));
    if (value != 0) throw Error(message);
  }
}

void Program::expect_steps(size_t count) {
  if (count > kMostSteps) throw Error(fmt::format("the graph needs more than {} steps", kMostSteps));
}

void Program::row_by_row(const Array& matrices, const std::function<void()>& add_steps) {
  const size_t first = steps_.size();
  add_steps();
  const int64_t rows = matrices.elements() / matrices.dims.back();
  if (!stretches_.empty() && stretches_.back().end == first && stretches_.back().rows == rows) {
    stretches_.back().end = steps_.size();
  } else {
    stretches_.push_back({first, steps_.size(), rows});
  }
}

void Program::add(const Step& step) {
  expect_steps(steps_.size() + 1);
  steps_.push_back(step);
}

}  // namespace twinproof::dnn

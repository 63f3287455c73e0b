// y = a·x + y: a first kernel to prove. nvcc builds it with its CUDA twin; a C++ compiler builds it without.
//
//   saxpy BACKEND REPEATS [OUTPUT]     BACKEND is reference, cpu or cuda
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

namespace {

constexpr int kSize = 100'003;  // no multiple of any tile, so that the tail is tested too
constexpr float kFactor = 0.3F;

using Vector = std::vector<float>;

bool reference(const Vector& x, Vector& y, int repeats) {
  for (int r = 0; r < repeats; ++r) {
    for (int i = 0; i < kSize; ++i) y[i] = kFactor * x[i] + y[i];
  }
  return true;
}

/// In tiles that stay in the cache.
bool cpu_twin(const Vector& x, Vector& y, int repeats) {
  constexpr int kTile = 2048;
  for (int first = 0; first < kSize; first += kTile) {
    const int end = std::min(first + kTile, kSize);
    for (int r = 0; r < repeats; ++r) {
      for (int i = first; i < end; ++i) y[i] = kFactor * x[i] + y[i];
    }
  }
  return true;
}

#ifdef __CUDACC__
__global__ void saxpy(const float* x, float* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < kSize) y[i] = kFactor * x[i] + y[i];
}

bool cuda_twin(const Vector& x, Vector& y, int repeats) {
  constexpr size_t kBytes = kSize * sizeof(float);
  float* both = nullptr;
  if (cudaMalloc(&both, 2 * kBytes) != cudaSuccess) return false;
  cudaMemcpy(both, x.data(), kBytes, cudaMemcpyHostToDevice);
  cudaMemcpy(both + kSize, y.data(), kBytes, cudaMemcpyHostToDevice);
  for (int r = 0; r < repeats; ++r) saxpy<<<(kSize + 255) / 256, 256>>>(both, both + kSize);
  cudaMemcpy(y.data(), both + kSize, kBytes, cudaMemcpyDeviceToHost);
  cudaFree(both);
  return cudaGetLastError() == cudaSuccess;
}
#else
bool cuda_twin(const Vector& /*x*/, Vector& /*y*/, int /*repeats*/) {
  std::fputs("built without nvcc\n", stderr);
  std::_Exit(77);  // twinproof reads this as "skipped"
}
#endif

int fail(const char* message) {
  std::fprintf(stderr, "%s\n", message);
  return 1;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string backend = argc > 2 ? argv[1] : "";
  const auto kernel = backend == "reference" ? reference
                      : backend == "cpu"     ? cpu_twin
                      : backend == "cuda"    ? cuda_twin
                                             : nullptr;
  if (kernel == nullptr) return fail("usage: saxpy reference|cpu|cuda REPEATS [OUTPUT]");

  Vector x(kSize);
  Vector y(kSize);
  for (int i = 0; i < kSize; ++i) {
    x[i] = 1.0F / static_cast<float>(i % 997 + 1);
    y[i] = static_cast<float>(i % 13) / 7;
  }
  if (!kernel(x, y, std::atoi(argv[2]))) return fail("the kernel failed");
  if (argc < 4) return 0;

  FILE* out = std::fopen(argv[3], "w");
  if (out == nullptr) return fail("could not open the output");
  for (int i = 0; i < kSize; ++i) std::fprintf(out, "%s%.9g", i == 0 ? "{\"y\": [" : ",", double{y[i]});
  std::fputs("]}\n", out);
  return std::fclose(out) == 0 ? 0 : 1;
}

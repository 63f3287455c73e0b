// The dialect (kernels/gpu/dialect/dialect.h) on SYCL.
#pragma once

#include "kernels/gpu/soft_double.h"
#include "kernels/gpu/sycl/stream.h"

#define TP_DEVICE inline __attribute__((always_inline))
#define TP_UNROLL _Pragma("unroll")

namespace twinproof::gpu {

/// One module serves every device, and Arc's A series has no fp64.
using Float64 = SoftDouble;

class Group {
 public:
  explicit Group(sycl::nd_item<1> item) : item_(item) {}

  TP_DEVICE int index() const { return static_cast<int>(item_.get_group(0)); }

  /// Not the local id: SYCL does not promise that a subgroup's lanes have consecutive ones.
  TP_DEVICE int thread() const {
    const sycl::sub_group subgroup = item_.get_sub_group();
    return static_cast<int>(subgroup.get_group_linear_id()) * subgroup_width() +
           static_cast<int>(subgroup.get_local_linear_id());
  }

  TP_DEVICE void barrier() { sycl::group_barrier(item_.get_group()); }

  /// The driver chooses it for each kernel, and it is a constant once the driver has compiled that.
  TP_DEVICE int subgroup_width() const {
    return static_cast<int>(item_.get_sub_group().get_max_local_range()[0]);
  }

  TP_DEVICE uint32_t shuffle_xor(uint32_t value, int mask) {
    return sycl::permute_group_by_xor(item_.get_sub_group(), value, mask);
  }

  TP_DEVICE uint32_t subgroup_sum(uint32_t value) {
    return sycl::reduce_over_group(item_.get_sub_group(), value, sycl::plus<uint32_t>());
  }

 private:
  sycl::nd_item<1> item_;
};

namespace oneapi {

template <class T, sycl::access::address_space kSpace = sycl::access::address_space::generic_space>
using Atomic = sycl::atomic_ref<T, sycl::memory_order::relaxed, sycl::memory_scope::device, kSpace>;

using WordVector = uint32_t __attribute__((ext_vector_type(4), may_alias));

template <class Kernel>
struct Run {
  Kernel kernel;

  void operator()(sycl::nd_item<1> item) const {
    const auto shared =
        sycl::ext::oneapi::group_local_memory_for_overwrite<typename Kernel::Shared>(item.get_group());
    Group group(item);
    kernel(group, *shared);
  }

  auto get(sycl::ext::oneapi::experimental::properties_tag /*tag*/) const {
    namespace experimental = sycl::ext::oneapi::experimental;
    constexpr auto kSize = experimental::work_group_size<Kernel::kThreads>;
    if constexpr (requires { requires Kernel::kUsesDouble; }) {
      return experimental::properties{kSize};
    } else {  // the compiler refuses a kernel that needs more than this, such as fp64
      return experimental::properties{kSize, experimental::device_has<sycl::aspect::atomic64>};
    }
  }
};

}  // namespace oneapi

TP_DEVICE void atomic_add(uint64_t* total, uint64_t value) {
  oneapi::Atomic<uint64_t, sycl::access::address_space::global_space>(*total).fetch_add(value);
}

TP_DEVICE void atomic_add(uint32_t* total, uint32_t value) {
  oneapi::Atomic<uint32_t>(*total).fetch_add(value);
}
TP_DEVICE void atomic_min(uint32_t* least, uint32_t value) {
  oneapi::Atomic<uint32_t>(*least).fetch_min(value);
}
TP_DEVICE void atomic_max(uint32_t* most, uint32_t value) {
  oneapi::Atomic<uint32_t>(*most).fetch_max(value);
}

TP_DEVICE uint32_t dot_bytes(uint32_t a, uint32_t b, uint32_t sum) { return dot_byte_by_byte(a, b, sum); }

TP_DEVICE Words load_words(const void* aligned) {
  const oneapi::WordVector words = *static_cast<const oneapi::WordVector*>(aligned);
  return {words.x, words.y, words.z, words.w};
}

TP_DEVICE void store_words(void* aligned, const Words& words) {
  *static_cast<oneapi::WordVector*>(aligned) = {words[0], words[1], words[2], words[3]};
}

/// As in numeric/lanewise.h, so that the check of a device's arithmetic covers those too.
TP_DEVICE float fma(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
TP_DEVICE float sqrt(float x) { return __builtin_sqrtf(x); }

/// sycl::native::log2 promises no bound.
TP_DEVICE float approximate_log2(float x) { return sycl::log2(x); }

template <class Kernel>
void launch(Stream& stream, int groups, const Kernel& kernel) {
  constexpr size_t kThreads = Kernel::kThreads;
  using Run = oneapi::Run<Kernel>;
  oneapi::attempt("launch a kernel", [&] {
    static const sycl::kernel_id kId = sycl::get_kernel_id<Run>();
    oneapi::check_subgroup_width(stream, kId);
    oneapi::native(stream).parallel_for<Run>(sycl::nd_range<1>(groups * kThreads, kThreads), Run{kernel});
  });
}

template <class Kernel>
bool launch_if_it_fits(Stream& /*stream*/, int /*groups*/, const Kernel& /*kernel*/) {
  return false;
}

}  // namespace twinproof::gpu

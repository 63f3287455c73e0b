// The only functions that a GPU module exports.
#include <string_view>

#include "kernels/dnn/engines/kernel.h"
#include "kernels/gpu/copy_rows.h"
#include "kernels/gpu/passes.h"
#include "kernels/gpu/processor.h"
#include "kernels/gpu/timing_kernels.h"
#include "kernels/video/core/kernel.h"
#include "kernels/video/io/unpacking.h"
#include "twinproof/version.h"

#define TWINPROOF_METRIC(name, folder) \
  namespace twinproof::video::name {   \
  DeviceKernelFactory device_kernel(); \
  }
#include "kernels/video/metrics/table.inc"
#undef TWINPROOF_METRIC

#ifndef TWINPROOF_AMD_ARCHITECTURES
#define TWINPROOF_AMD_ARCHITECTURES ""
#endif

#define TWINPROOF_EXPORT extern "C" __attribute__((visibility("default")))

TWINPROOF_EXPORT const twinproof::gpu::ModuleTable* twinproof_module() {
  using namespace twinproof;
  static constexpr gpu::ModuleTable kTable{kVersion, gpu::list_devices, gpu::open_device,
                                           gpu::check_arithmetic, TWINPROOF_AMD_ARCHITECTURES};
  return &kTable;
}

TWINPROOF_EXPORT bool twinproof_opens_a_processor(int index) {
  return twinproof::gpu::opens_a_processor(index);
}

TWINPROOF_EXPORT void twinproof_copy_rows(twinproof::gpu::Stream& stream,
                                          const twinproof::gpu::RowCopy& copy) {
  twinproof::gpu::copy_rows(stream, copy);
}

TWINPROOF_EXPORT void twinproof_enqueue_pass(twinproof::gpu::Stream& stream,
                                             const twinproof::passes::Pass& pass,
                                             twinproof::passes::Totals* totals) {
  twinproof::gpu::enqueue_pass(stream, pass, totals);
}

TWINPROOF_EXPORT void twinproof_enqueue_sweep(twinproof::gpu::Stream& stream, std::span<std::byte> memory) {
  twinproof::gpu::enqueue_sweep(stream, memory);
}

TWINPROOF_EXPORT void twinproof_enqueue_marker(twinproof::gpu::Stream& stream,
                                               twinproof::devices::Stamp* stamp) {
  twinproof::gpu::enqueue_marker(stream, stamp);
}

TWINPROOF_EXPORT void twinproof_dnn_enqueue(twinproof::gpu::Stream& stream,
                                            const twinproof::dnn::Step& step) {
  twinproof::dnn::enqueue_step(stream, step);
}

TWINPROOF_EXPORT void twinproof_video_unpack(twinproof::gpu::Stream& stream,
                                             const twinproof::video::Unpacking& unpacking) {
  twinproof::video::unpack(stream, unpacking);
}

TWINPROOF_EXPORT bool twinproof_video_kernel(const char* metric,
                                             twinproof::video::DeviceKernelFactory* found) {
#define TWINPROOF_METRIC(name, folder)                \
  if (std::string_view(metric) == #name) {            \
    *found = twinproof::video::name::device_kernel(); \
    return true;                                      \
  }
#include "kernels/video/metrics/table.inc"
#undef TWINPROOF_METRIC
  return false;
}

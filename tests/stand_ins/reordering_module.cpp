// The emulated module, except that a matrix product adds its terms from the last to the first. Only the last
// bits of a result show that. With FAIL_THE_TRIAL set, its device fails the trial of its arithmetic instead.
#include <dlfcn.h>

#include <cstdlib>

#include "kernels/dnn/engines/kernel.h"
#include "kernels/gpu/module.h"

namespace twinproof {
namespace {

template <class Function>
Function* sound(const char* name) {
  static void* const library = dlopen(TWINPROOF_SOUND_MODULE, RTLD_NOW);
  return reinterpret_cast<Function*>(dlsym(library, name));
}

}  // namespace

#pragma GCC visibility push(default)

extern "C" const gpu::ModuleTable* twinproof_module() {
  static gpu::ModuleTable table = *sound<const gpu::ModuleTable*()>("twinproof_module")();
  if (secure_getenv("FAIL_THE_TRIAL") != nullptr)
    table.check_arithmetic = [](gpu::Device&) { throw gpu::WrongArithmetic("it fuses"); };
  return &table;
}

extern "C" bool twinproof_opens_a_processor(int /*index*/) { return false; }

extern "C" void twinproof_dnn_enqueue(gpu::Stream& stream, const dnn::Step& given) {
  dnn::Step step = given;
  if (auto* product = std::get_if<dnn::Product>(&step)) {
    const dnn::Walk<2> depth = product->depth;
    product->a += depth.at(depth.count() - 1)[0];
    product->b += depth.at(depth.count() - 1)[1];
    product->depth = dnn::Walk<2>().then(depth.count(), {-depth.inner_stride(0), -depth.inner_stride(1)});
  }
  sound<decltype(dnn::enqueue_step)>("twinproof_dnn_enqueue")(stream, step);
}

#pragma GCC visibility pop

}  // namespace twinproof

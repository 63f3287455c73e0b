/* Pictures in the memory of a CUDA device. Pictures on the host are scored on a GPU without any of this. */
#ifndef TWINPROOF_LIBVMAF_LIBVMAF_CUDA_H
#define TWINPROOF_LIBVMAF_LIBVMAF_CUDA_H

#include "libvmaf.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct VmafCudaState VmafCudaState;

typedef struct VmafCudaConfiguration {
  void* cu_ctx; /* It is a CUcontext, or null for the first device's primary context. */
} VmafCudaConfiguration;

enum VmafCudaPicturePreallocationMethod {
  VMAF_CUDA_PICTURE_PREALLOCATION_METHOD_NONE = 0,
  VMAF_CUDA_PICTURE_PREALLOCATION_METHOD_DEVICE = 1,
  VMAF_CUDA_PICTURE_PREALLOCATION_METHOD_HOST = 2,
  VMAF_CUDA_PICTURE_PREALLOCATION_METHOD_HOST_PINNED = 3
};

typedef struct VmafCudaPictureConfiguration {
  struct {
    unsigned w;
    unsigned h;
    unsigned bpc;
    enum VmafPixelFormat pix_fmt;
  } pic_params;
  enum VmafCudaPicturePreallocationMethod pic_prealloc_method;
} VmafCudaPictureConfiguration;

/* A state lasts as long as the process, and any number of contexts may import it before their first pictures.
 */
int vmaf_cuda_state_init(VmafCudaState** state, VmafCudaConfiguration config);
int vmaf_cuda_import_state(VmafContext* context, VmafCudaState* state);

/* Device pictures lie in the state's CUcontext. vmaf_read_pictures waits for all of its work before it reads
 * them. */
int vmaf_cuda_preallocate_pictures(VmafContext* context, VmafCudaPictureConfiguration config);
int vmaf_cuda_fetch_preallocated_picture(VmafContext* context, VmafPicture* picture);

#ifdef __cplusplus
}
#endif

#endif

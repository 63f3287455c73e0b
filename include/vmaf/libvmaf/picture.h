/* Planar pictures. */
#ifndef TWINPROOF_LIBVMAF_PICTURE_H
#define TWINPROOF_LIBVMAF_PICTURE_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

enum VmafPixelFormat {
  VMAF_PIX_FMT_UNKNOWN = 0,
  VMAF_PIX_FMT_YUV420P = 1,
  VMAF_PIX_FMT_YUV422P = 2,
  VMAF_PIX_FMT_YUV444P = 3,
  VMAF_PIX_FMT_YUV400P = 4
};

typedef struct VmafRef VmafRef;

/* Each array has Y, Cb and Cr. A subsampled side of odd length rounds down, and grey has no chroma planes. */
typedef struct VmafPicture {
  enum VmafPixelFormat pix_fmt;
  unsigned bpc; /* Above 8 bits, a sample is the low bits of a uint16_t. */
  unsigned w[3];
  unsigned h[3];
  ptrdiff_t stride[3]; /* These count bytes. */
  void* data[3];
  VmafRef* ref; /* These two belong to the library. */
  void* priv;
} VmafPicture;

/* Makes a picture of zeros, whose rows start at multiples of 32 bytes. */
int vmaf_picture_alloc(VmafPicture* picture, enum VmafPixelFormat format, unsigned depth, unsigned width,
                       unsigned height);

/* Frees the picture's memory, and clears its members. */
int vmaf_picture_unref(VmafPicture* picture);

#ifdef __cplusplus
}
#endif

#endif

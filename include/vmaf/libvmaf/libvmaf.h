/* twinproof's library with the interface of libvmaf 3. Each function that returns an int gives 0, or a
 * negative errno. */
#ifndef TWINPROOF_LIBVMAF_LIBVMAF_H
#define TWINPROOF_LIBVMAF_LIBVMAF_H

#include <stdint.h>
#include <stdio.h>

#include "feature.h"
#include "model.h"
#include "picture.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A context scores one pair of clips. Any thread may use it. */
typedef struct VmafContext VmafContext;

enum VmafLogLevel {
  VMAF_LOG_LEVEL_NONE = 0,
  VMAF_LOG_LEVEL_ERROR = 1,
  VMAF_LOG_LEVEL_WARNING = 2,
  VMAF_LOG_LEVEL_INFO = 3,
  VMAF_LOG_LEVEL_DEBUG = 4
};

enum VmafOutputFormat {
  VMAF_OUTPUT_FORMAT_NONE = 0,
  VMAF_OUTPUT_FORMAT_XML = 1,
  VMAF_OUTPUT_FORMAT_JSON = 2,
  VMAF_OUTPUT_FORMAT_CSV = 3,
  VMAF_OUTPUT_FORMAT_SUB = 4
};

enum VmafPoolingMethod {
  VMAF_POOL_METHOD_UNKNOWN = 0,
  VMAF_POOL_METHOD_MIN = 1,
  VMAF_POOL_METHOD_MAX = 2,
  VMAF_POOL_METHOD_MEAN = 3,
  VMAF_POOL_METHOD_HARMONIC_MEAN = 4,
  VMAF_POOL_METHOD_NB = 5
};

typedef struct VmafConfiguration {
  enum VmafLogLevel log_level;
  unsigned n_threads;   /* 0 stands for every core. */
  unsigned n_subsample; /* Above 1, only every such frame is scored. */
  uint64_t cpumask; /* Its bits forbid instruction sets, in the whole process, as those of --cpumask do. */
  uint64_t gpumask; /* Any bit forbids the GPU. */
} VmafConfiguration;

const char* vmaf_version(void);

int vmaf_init(VmafContext** context, VmafConfiguration config);
int vmaf_close(VmafContext* context);

/* These three say what is computed, and come before the first pictures. The last takes over `options`, which
 * may be null, if it succeeds. */
int vmaf_use_features_from_model(VmafContext* context, VmafModel* model);
int vmaf_use_features_from_model_collection(VmafContext* context, VmafModelCollection* collection);
int vmaf_use_feature(VmafContext* context, const char* metric, VmafFeatureDictionary* options);

/* Gives a frame a value that was computed elsewhere. Models can read it, and the log lists it. */
int vmaf_import_feature_score(VmafContext* context, const char* key, double value, unsigned frame);

typedef struct VmafPictureConfiguration {
  struct {
    unsigned w;
    unsigned h;
    unsigned bpc;
    enum VmafPixelFormat pix_fmt;
  } pic_params;
  unsigned pic_cnt;
} VmafPictureConfiguration;

/* After the first, the second gives pictures of that format, whose memory is used again and is not cleared.
 */
int vmaf_preallocate_pictures(VmafContext* context, VmafPictureConfiguration config);
int vmaf_fetch_preallocated_picture(VmafContext* context, VmafPicture* picture);

/* Scores a pair in the background, and releases both pictures if it succeeds. Frames count up from 0. Two
 * null pictures end the clip, which settles its last scores. */
int vmaf_read_pictures(VmafContext* context, VmafPicture* reference, VmafPicture* distorted, unsigned frame);

/* These wait for the pairs that they need. They return -EAGAIN while a value depends on a pair that has not
 * been given. */
int vmaf_score_at_index(VmafContext* context, VmafModel* model, double* score, unsigned frame);
int vmaf_score_at_index_model_collection(VmafContext* context, VmafModelCollection* collection,
                                         VmafModelCollectionScore* score, unsigned frame);
int vmaf_feature_score_at_index(VmafContext* context, const char* key, double* score, unsigned frame);

/* These do the same for the frames from `first` to `last`, both included, and pool them. */
int vmaf_score_pooled(VmafContext* context, VmafModel* model, enum VmafPoolingMethod method, double* score,
                      unsigned first, unsigned last);
int vmaf_score_pooled_model_collection(VmafContext* context, VmafModelCollection* collection,
                                       enum VmafPoolingMethod method, VmafModelCollectionScore* score,
                                       unsigned first, unsigned last);
int vmaf_feature_score_pooled(VmafContext* context, const char* key, enum VmafPoolingMethod method,
                              double* score, unsigned first, unsigned last);

/* The log has every metric, and those scores of models that have been asked for. */
int vmaf_write_output(VmafContext* context, const char* path, enum VmafOutputFormat format);

#ifdef __cplusplus
}
#endif

#endif

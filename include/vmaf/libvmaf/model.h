/* Models, which turn a frame's metrics into a score. */
#ifndef TWINPROOF_LIBVMAF_MODEL_H
#define TWINPROOF_LIBVMAF_MODEL_H

#include <stdint.h>

#include "feature.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct VmafModel VmafModel;
/* A collection has the resampled models of a bootstrap, from which a score gets its interval. */
typedef struct VmafModelCollection VmafModelCollection;

enum VmafModelFlags {
  VMAF_MODEL_FLAGS_DEFAULT = 0,
  VMAF_MODEL_FLAG_DISABLE_CLIP = 1,
  VMAF_MODEL_FLAG_ENABLE_TRANSFORM = 2,
  VMAF_MODEL_FLAG_DISABLE_TRANSFORM = 4 /* As in libvmaf, this has no effect on loading. */
};

typedef struct VmafModelConfig {
  const char* name; /* It is the key of the score, or null for "vmaf". */
  uint64_t flags;
} VmafModelConfig;

enum VmafModelCollectionScoreType {
  VMAF_MODEL_COLLECTION_SCORE_UNKNOWN = 0,
  VMAF_MODEL_COLLECTION_SCORE_BOOTSTRAP = 1
};

typedef struct VmafModelCollectionScore {
  enum VmafModelCollectionScoreType type;
  struct {
    double bagging_score;
    double stddev;
    struct {
      struct {
        double lo;
        double hi;
      } p95;
    } ci;
  } bootstrap;
} VmafModelCollectionScore;

/* A version's file is one that `twinproof models fetch` has got. These two refuse a collection. */
int vmaf_model_load(VmafModel** model, VmafModelConfig* config, const char* version);
int vmaf_model_load_from_path(VmafModel** model, VmafModelConfig* config, const char* path);

/* These two take only a collection, and also give its main model. The caller destroys both. */
int vmaf_model_collection_load(VmafModel** model, VmafModelCollection** collection, VmafModelConfig* config,
                               const char* version);
int vmaf_model_collection_load_from_path(VmafModel** model, VmafModelCollection** collection,
                                         VmafModelConfig* config, const char* path);

/* These set options of a metric, if the model reads it. They take over `options` if they succeed. */
int vmaf_model_feature_overload(VmafModel* model, const char* metric, VmafFeatureDictionary* options);
int vmaf_model_collection_feature_overload(VmafModel* model, VmafModelCollection** collection,
                                           const char* metric, VmafFeatureDictionary* options);

void vmaf_model_destroy(VmafModel* model);
void vmaf_model_collection_destroy(VmafModelCollection* collection);

#ifdef __cplusplus
}
#endif

#endif

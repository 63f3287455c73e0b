/* The options of a metric, as pairs of texts. */
#ifndef TWINPROOF_LIBVMAF_FEATURE_H
#define TWINPROOF_LIBVMAF_FEATURE_H

#ifdef __cplusplus
extern "C" {
#endif

typedef struct VmafFeatureDictionary VmafFeatureDictionary;

/* Makes the dictionary if `*dictionary` is null. Both texts are copied. */
int vmaf_feature_dictionary_set(VmafFeatureDictionary** dictionary, const char* option, const char* value);

/* This is for a dictionary that no call has taken over. It leaves `*dictionary` null. */
int vmaf_feature_dictionary_free(VmafFeatureDictionary** dictionary);

#ifdef __cplusplus
}
#endif

#endif

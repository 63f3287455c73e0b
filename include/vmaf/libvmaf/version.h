/* The release of libvmaf whose interface these headers describe. */
#ifndef TWINPROOF_LIBVMAF_VERSION_H
#define TWINPROOF_LIBVMAF_VERSION_H

#define VMAF_API_VERSION_MAJOR 3
#define VMAF_API_VERSION_MINOR 2
#define VMAF_API_VERSION_PATCH 0

#endif

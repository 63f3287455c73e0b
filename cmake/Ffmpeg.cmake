# The module that decodes compressed video and scales, if it is wanted and FFmpeg 5 or later is found. Only the
# module links FFmpeg, so the program starts without it.

set(TWINPROOF_FFMPEG AUTO CACHE STRING "Build the FFmpeg module: AUTO (if its libraries are found), ON or OFF")
if(NOT TWINPROOF_FFMPEG)
  return()
endif()

pkg_check_modules(ffmpeg IMPORTED_TARGET libavformat>=59 libavcodec>=59 libavutil>=57 libswscale>=6)
if(NOT ffmpeg_FOUND)
  twinproof_stop_at("libavformat, libavcodec, libavutil and libswscale of FFmpeg 5 or later were not all found" FFMPEG)
endif()

# Only their headers are needed, for decoding on NVIDIA's cards.
pkg_check_modules(nvdec ffnvcodec>=11 vdpau)
if(NOT nvdec_FOUND)
  twinproof_stop_at("the headers of ffnvcodec and VDPAU (Debian's libffmpeg-nvenc-dev and libvdpau-dev) were not both found" FFMPEG)
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/kernels/modules/ffmpeg/*.cpp)
add_library(twinproof-ffmpeg MODULE ${sources})
set_target_properties(twinproof-ffmpeg PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${TWINPROOF_MODULE_FOLDER})
target_link_libraries(twinproof-ffmpeg PRIVATE twinproof_base PkgConfig::ffmpeg)
target_include_directories(twinproof-ffmpeg SYSTEM PRIVATE ${nvdec_INCLUDE_DIRS})
twinproof_ship_module(twinproof-ffmpeg)

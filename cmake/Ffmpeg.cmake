# The module that decodes compressed video and scales, if it is wanted and FFmpeg 5 or later is found. Only the
# module links FFmpeg, so the program starts without it.

set(TWINPROOF_FFMPEG AUTO CACHE STRING "Build the FFmpeg module: AUTO (if its libraries are found), ON or OFF")
if(NOT TWINPROOF_FFMPEG)
  return()
endif()

pkg_check_modules(ffmpeg IMPORTED_TARGET libavformat>=59 libavcodec>=59 libavutil>=57 libswscale>=6)
set(obstacle "libavformat, libavcodec, libavutil and libswscale of FFmpeg 5 or later were not all found")
if(NOT ffmpeg_FOUND AND TWINPROOF_FFMPEG STREQUAL "AUTO")
  message(STATUS "No FFmpeg module: ${obstacle}")
  return()
elseif(NOT ffmpeg_FOUND)
  message(FATAL_ERROR "TWINPROOF_FFMPEG is ON, but ${obstacle}")
endif()

file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/modules/ffmpeg/*.cpp)
add_library(twinproof-ffmpeg MODULE ${sources})
set_target_properties(twinproof-ffmpeg PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/twinproof)
target_link_libraries(twinproof-ffmpeg PRIVATE twinproof_host PkgConfig::ffmpeg)
add_dependencies(twinproof twinproof-ffmpeg)
install(TARGETS twinproof-ffmpeg DESTINATION lib/twinproof)

# What makes builds quick: ccache wherever it is found, and with TWINPROOF_DEV the settings of the `dev` preset.

find_program(TWINPROOF_CCACHE ccache)
if(TWINPROOF_CCACHE AND PROJECT_IS_TOP_LEVEL AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # With paths relative to the checkout, two checkouts share their objects. The sloppiness is what
  # ccache asks for with precompiled headers.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1
      CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime ${TWINPROOF_CCACHE})
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${CMAKE_CXX_COMPILER_LAUNCHER})
endif()

set(TWINPROOF_COMMON_HEADERS <algorithm> <array> <chrono> <cmath> <filesystem> <functional> <map> <memory> <mutex> <optional>
    <random> <set> <span> <string> <thread> <variant> <vector> <fmt/format.h> <nlohmann/json.hpp>)

# Compiles each file of `target` alone and unoptimised, against a precompiled header of the common headers and the remaining
# arguments, so that an edit costs one short compile. Targets that name no more headers share one precompiled header.
function(twinproof_compile_quickly target)
  set(quick -O0)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    list(APPEND quick "SHELL:-Xclang -fno-pch-timestamp")  # or ccache could not keep the header
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD OFF)
  target_compile_options(${target} PRIVATE ${quick})
  get_property(owner GLOBAL PROPERTY TWINPROOF_COMMON_HEADERS_OWNER)
  if(owner AND NOT ARGN)
    target_precompile_headers(${target} REUSE_FROM ${owner})
    return()
  endif()
  target_precompile_headers(${target} PRIVATE ${TWINPROOF_COMMON_HEADERS} ${ARGN})
  if(NOT ARGN)
    set_property(GLOBAL PROPERTY TWINPROOF_COMMON_HEADERS_OWNER ${target})
  endif()
endfunction()

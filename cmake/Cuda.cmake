# Enables the CUDA language if it is wanted and nvcc 12 or later is found, and sets TWINPROOF_HAS_CUDA.

include(${CMAKE_CURRENT_LIST_DIR}/Cards.cmake)

set(TWINPROOF_HAS_CUDA OFF)
if(NOT TWINPROOF_CUDA)
  return()
endif()

find_program(CMAKE_CUDA_COMPILER nvcc HINTS $ENV{CUDACXX}/.. $ENV{CUDA_HOME}/bin $ENV{CUDA_PATH}/bin PATHS /usr/local/cuda/bin)
twinproof_check_compiler(obstacle ${CMAKE_CUDA_COMPILER} nvcc release 12)  # the first with C++20
twinproof_stop_at("${obstacle}" CUDA)

# CMake itself reads CUDAARCHS only at the first configure, and caches no default of ours.
if(NOT CMAKE_CUDA_ARCHITECTURES)
  twinproof_cuda_architectures(architectures ${CMAKE_CUDA_COMPILER})
  set(CMAKE_CUDA_ARCHITECTURES "${architectures}" CACHE STRING "CUDA architectures" FORCE)
endif()
enable_language(CUDA)
find_package(CUDAToolkit REQUIRED)
set(TWINPROOF_HAS_CUDA ON)

# CMake 3.25.1 does not know nvcc's C++20 flag.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)

# A module checks the effect of the first four when it loads (kernels/gpu/dialect/arithmetic_check.cpp).
set(TWINPROOF_NVCC_FLAGS --fmad=false -prec-div=true -prec-sqrt=true -ftz=false --expt-relaxed-constexpr -lineinfo
    -Xcompiler=-ffp-contract=off)
if(TWINPROOF_WERROR)
  list(APPEND TWINPROOF_NVCC_FLAGS -Werror=all-warnings)
endif()
target_compile_options(twinproof_options INTERFACE "$<$<COMPILE_LANGUAGE:CUDA>:${TWINPROOF_NVCC_FLAGS}>")

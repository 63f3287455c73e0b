# twinproof_options: the flags of every target.

set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 24)

add_library(twinproof_options INTERFACE)
target_compile_features(twinproof_options INTERFACE cxx_std_20)
target_include_directories(twinproof_options INTERFACE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)

# Identical bits depend on the first two: no fused multiply-add that the source does not ask for.
set(flags -ffp-contract=off -fno-fast-math -Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  list(APPEND flags --param=ggc-min-heapsize=1048576)  # KiB; collecting garbage took a fifth of the compile time
  if(CMAKE_CXX_COMPILER_VERSION VERSION_LESS 12.3)
    list(APPEND flags -Wno-restrict)  # GCC bug 105329: a false alarm on "text" + std::string
  endif()
else()
  # The first is about libstdc++ 12's own code, and TP_UNROLL is a hint.
  list(APPEND flags -Wno-deprecated-declarations -Wno-pass-failed)
endif()
if(TWINPROOF_WERROR)
  list(APPEND flags -Werror)
endif()
if(TWINPROOF_SANITIZE)
  include(cmake/Sanitizers.cmake)
endif()
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  # Highway 1.0 compiles NEON with +crypto, and GCC will not inline a vector's constructor into an implicit one that
  # lacks it. So whole files get it, which by itself emits no such instruction, and the choice stays at run time.
  list(APPEND TWINPROOF_KERNEL_FLAGS -march=armv8-a+crypto -DHWY_BASELINE_TARGETS=HWY_EMU128)
  # That constructor is empty, and GCC would drop the zeros that `{}` writes before it runs.
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    list(APPEND TWINPROOF_KERNEL_FLAGS -flifetime-dse=1)
  endif()
endif()
target_compile_options(twinproof_options INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:${flags}>")

cmake_minimum_required(VERSION 3.25)

file(STRINGS include/twinproof/version.h version_line REGEX "kVersion")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(twinproof VERSION ${version} LANGUAGES CXX)

option(TWINPROOF_TESTS "Build the tests" OFF)
option(TWINPROOF_WERROR "Treat compiler warnings as errors" OFF)
set(TWINPROOF_CUDA AUTO CACHE STRING "Build the CUDA module: AUTO (if nvcc is found), ON or OFF")
set(TWINPROOF_SANITIZE "" CACHE STRING "Sanitizers, as -fsanitize takes them")

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(cmake/Compiler.cmake)
include(cmake/Cuda.cmake)
include(cmake/Metrics.cmake)

find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(pugixml REQUIRED)
find_package(TBB REQUIRED)
find_package(Threads REQUIRED)
find_package(tomlplusplus REQUIRED)
pkg_check_modules(crypto REQUIRED IMPORTED_TARGET libcrypto)
pkg_check_modules(curl REQUIRED libcurl)  # only its headers: the library is loaded when it is needed
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(yaml REQUIRED yaml-0.1)
pkg_check_modules(zip REQUIRED IMPORTED_TARGET libzip)
# Static where the system has that: one library fewer to load and to install.
find_library(TWINPROOF_YAML_LIBRARY NAMES libyaml.a yaml HINTS ${yaml_LIBDIR} REQUIRED)

add_subdirectory(src)
add_subdirectory(bench)
include(cmake/Ffmpeg.cmake)
include(cmake/OtherCompiler.cmake)
include(cmake/Hip.cmake)
include(cmake/Sycl.cmake)
include(cmake/Install.cmake)

if(TWINPROOF_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

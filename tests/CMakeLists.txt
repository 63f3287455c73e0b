find_package(Boost REQUIRED COMPONENTS context)
find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

# Every kernel, compiled for the host, in one module for each subgroup width.
set(emulated ${PROJECT_SOURCE_DIR}/src/kernels/gpu/emulated)
add_library(twinproof_emulator OBJECT ${emulated}/device.cpp ${emulated}/group.cpp)
target_link_libraries(twinproof_emulator PUBLIC twinproof_options Boost::context)
add_library(twinproof_emulated_kernels OBJECT ${TWINPROOF_KERNEL_SOURCES})
target_link_libraries(twinproof_emulated_kernels PUBLIC twinproof_options)
target_compile_options(twinproof_emulated_kernels PRIVATE ${TWINPROOF_KERNEL_FLAGS})
# ThreadSanitizer would lose track of the stack at each switch of fibers. It still sees the streams around them.
if(TWINPROOF_SANITIZE STREQUAL "thread")
  set_source_files_properties(${emulated}/group.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=thread)
  target_link_libraries(twinproof_emulated_kernels PRIVATE twinproof_without_threads)
  add_library(twinproof_without_threads INTERFACE)
  target_compile_options(twinproof_without_threads INTERFACE -fno-sanitize=thread)  # after twinproof_options' flags
endif()
foreach(width 32 64)
  twinproof_add_module(emulated${width} ${PROJECT_BINARY_DIR}/lib/twinproof-test ${emulated}/open.cpp)
  target_compile_definitions(twinproof-emulated${width} PRIVATE TWINPROOF_SUBGROUP_WIDTH=${width})
  target_link_libraries(twinproof-emulated${width} PRIVATE twinproof_emulator twinproof_emulated_kernels)
endforeach()

add_library(reordering-module MODULE stand_ins/reordering_module.cpp)
target_link_libraries(reordering-module PRIVATE twinproof_options)
target_compile_definitions(reordering-module PRIVATE TWINPROOF_SOUND_MODULE="$<TARGET_FILE:twinproof-emulated32>")
set_target_properties(reordering-module PROPERTIES PREFIX "" OUTPUT_NAME twinproof-emulated32
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/twinproof-test/reordering/twinproof-test)
add_executable(twinproof-broken stand_ins/broken_twin.cpp)
target_link_libraries(twinproof-broken PRIVATE twinproof_cli)
foreach(library nvidia-ml cuda)
  add_library(fake-${library} SHARED stand_ins/nvidia_driver.cpp)
  target_link_libraries(fake-${library} PRIVATE twinproof_options)
  set_target_properties(fake-${library} PROPERTIES OUTPUT_NAME ${library} SOVERSION 1
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/twinproof-test/driver)
endforeach()
if(TARGET twinproof-ffmpeg)
  add_library(fake-nvcuvid SHARED stand_ins/nvdec.cpp)
  target_link_libraries(fake-nvcuvid PRIVATE twinproof_options PkgConfig::ffmpeg)
  set_target_properties(fake-nvcuvid PROPERTIES OUTPUT_NAME nvcuvid SOVERSION 1
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/twinproof-test/nvdec)
endif()
add_library(failing-system MODULE stand_ins/failing_system.cpp)
set_target_properties(failing-system PROPERTIES CXX_VISIBILITY_PRESET default
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/twinproof-test)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *_test.cpp support/*.cpp)
if(TWINPROOF_SANITIZE STREQUAL "thread")  # the parts that have threads
  list(FILTER test_sources INCLUDE REGEX
       "/(support/.*|dvc/(commands|fault|s3)_test|(ladder|locks|pipeline|scorer|timing|races)_test)\\.cpp$")
elseif(TWINPROOF_SANITIZE)
  list(FILTER test_sources EXCLUDE REGEX "/(packages|overflow|slurm)_test\\.cpp$")  # these would take many minutes
endif()
add_executable(twinproof-tests ${test_sources})
target_include_directories(twinproof-tests PRIVATE .)
set_source_files_properties(support/sandbox.cpp PROPERTIES COMPILE_DEFINITIONS TWINPROOF_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(twinproof-tests PRIVATE twinproof_cli twinproof_api twinproof-vmaf twinproof_emulator GTest::gmock GTest::gtest_main rapidcheck)
target_compile_options(twinproof-tests PRIVATE -O0)  # a third of the compile time; the code under test is optimised
if(TWINPROOF_DEV)
  twinproof_compile_quickly(twinproof-tests <future> <gmock/gmock.h> <gtest/gtest.h>)
endif()
set_target_properties(twinproof-tests twinproof-broken PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_dependencies(twinproof-tests twinproof twinproof-broken reordering-module fake-nvidia-ml fake-cuda twinproof-emulated32 twinproof-emulated64)
add_dependencies(twinproof-tests failing-system)
if(TARGET fake-nvcuvid)
  add_dependencies(twinproof-tests fake-nvcuvid)
endif()
# The thread-local storage of a loaded library (the emulator, FFmpeg, libcurl) comes from malloc. If it happens to start
# 16 bytes into a page, an older LeakSanitizer takes its bounds from a header that glibc no longer writes, and crashes.
set(options LSAN_OPTIONS=intercept_tls_get_addr=0)
if(TWINPROOF_SANITIZE STREQUAL "thread")
  set(options TSAN_OPTIONS=halt_on_error=1:atexit_sleep_ms=0)
endif()
gtest_discover_tests(twinproof-tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60 TEST_FILTER -Slurm.*
                     PROPERTIES ENVIRONMENT ${options})
if(NOT TWINPROOF_SANITIZE)  # These share one cluster, and so one process.
  add_test(NAME Slurm COMMAND twinproof-tests --gtest_filter=Slurm.*)
  set_tests_properties(Slurm PROPERTIES SKIP_REGULAR_EXPRESSION "\\[  PASSED  \\] 0 tests\\.\n\\[  SKIPPED \\]" COST 100)
endif()
add_subdirectory(fuzz)

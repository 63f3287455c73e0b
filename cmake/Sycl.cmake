# The SYCL module, if it is wanted and Intel's icpx is found. It holds SPIR-V, which the device's driver compiles.

set(TWINPROOF_SYCL AUTO CACHE STRING "Build the SYCL module: AUTO (if icpx is found), ON or OFF")
if(NOT TWINPROOF_SYCL)
  return()
endif()

find_program(TWINPROOF_SYCL_COMPILER icpx HINTS $ENV{ONEAPI_ROOT}/compiler/latest/bin PATHS /opt/intel/oneapi/compiler/latest/bin)
twinproof_check_compiler(obstacle ${TWINPROOF_SYCL_COMPILER} icpx Compiler 2025.2)  # the first to round division correctly
twinproof_stop_at("${obstacle}" SYCL)
file(REAL_PATH ${TWINPROOF_SYCL_COMPILER} compiler)
get_filename_component(sycl_libraries ${compiler}/../../lib ABSOLUTE)

# icpx contracts unless it has both -fp-model=precise and -ffp-contract=off. With an image for each kernel, a driver
# compiles only those that run, and one without fp64 never sees a kernel that has it.
set(icpx ${TWINPROOF_SYCL_COMPILER} -fsycl -O2 -fp-model=precise ${TWINPROOF_CLANG_FLAGS} -Wno-overriding-option
    -foffload-fp32-prec-div -foffload-fp32-prec-sqrt -fsycl-device-code-split=per_kernel -fno-sycl-instrument-device-code)

# Only icpx can link device code. The remaining arguments are objects and flags.
function(twinproof_link_sycl target file)
  set(objects ${ARGN})
  list(FILTER objects INCLUDE REGEX "\\.o$")
  get_filename_component(folder ${file} DIRECTORY)
  file(MAKE_DIRECTORY ${folder})
  add_custom_command(OUTPUT ${file} DEPENDS ${objects} VERBATIM
                     COMMAND ${icpx} ${ARGN} -Wl,-rpath,${sycl_libraries} -o ${file})
  add_custom_target(${target} DEPENDS ${file})
endfunction()

set(source ${PROJECT_SOURCE_DIR}/src)
twinproof_compile(objects sycl/module UNITS 2 COMMAND ${icpx}
                  SOURCES ${TWINPROOF_KERNEL_SOURCES} ${source}/kernels/gpu/sycl/device.cpp ${source}/kernels/modules/entry.cpp)
twinproof_link_sycl(twinproof-sycl ${TWINPROOF_MODULE_FOLDER}/twinproof-sycl.so -shared ${objects})
twinproof_ship_module(twinproof-sycl)

# For tests/backends.toml; built only when it is asked for.
twinproof_compile(check sycl/check UNITS 1 COMMAND ${icpx} -I${PROJECT_SOURCE_DIR}/tests
                  SOURCES ${PROJECT_SOURCE_DIR}/tests/gpu/soft_double_on_device.cpp ${source}/kernels/gpu/sycl/device.cpp)
twinproof_link_sycl(twinproof-soft-double ${PROJECT_BINARY_DIR}/bin/twinproof-soft-double ${check})

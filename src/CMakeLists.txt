# One static library for each component: all the .cpp files below FOLDER that EXCEPT does not match.
# tools/check_includes.py holds the arrows between them.
function(twinproof_add_component folder)
  cmake_parse_arguments(arg "" EXCEPT "USES;PRIVATELY" ${ARGN})
  cmake_path(GET folder FILENAME name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(REMOVE_ITEM sources ${TWINPROOF_KERNEL_SOURCES})
  if(arg_EXCEPT)
    list(FILTER sources EXCLUDE REGEX "/src/${folder}/(${arg_EXCEPT})")
  endif()
  add_library(twinproof_${name} STATIC EXCLUDE_FROM_ALL ${sources})
  target_link_libraries(twinproof_${name} PUBLIC twinproof_options ${arg_USES} PRIVATE ${arg_PRIVATELY})
  # Highway makes these include themselves, so they cannot share a unit with others.
  list(FILTER sources INCLUDE REGEX "/(simd[^/]*|block)\\.cpp$")
  set_source_files_properties(${sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS "${TWINPROOF_KERNEL_FLAGS}")
endfunction()

twinproof_add_component(numeric)
twinproof_add_component(base USES PkgConfig::xxhash fmt::fmt nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS}
                        PRIVATELY PkgConfig::crypto PkgConfig::pcre TBB::tbb utf8cpp)
target_include_directories(twinproof_base SYSTEM PRIVATE ${curl_INCLUDE_DIRS})
twinproof_add_component(devices USES twinproof_base)
twinproof_add_component(graph USES twinproof_base twinproof_numeric)
twinproof_add_component(passes USES twinproof_base twinproof_numeric)

twinproof_add_component(kit/compare USES twinproof_passes hwy::hwy TBB::tbb pugixml::pugixml PkgConfig::zip
                        PRIVATELY BZip2::BZip2 LibLZMA::LibLZMA ZLIB::ZLIB)
twinproof_add_component(kit/report USES twinproof_compare)
twinproof_add_component(kit/timing USES twinproof_devices twinproof_report PRIVATELY Boost::headers)
twinproof_add_component(kit/prove USES twinproof_timing)
twinproof_add_component(kit/run USES twinproof_devices twinproof_report)
twinproof_add_component(kit/isolate USES twinproof_prove)
twinproof_add_component(kit/tasks USES twinproof_run)
twinproof_add_component(kit/ledger USES twinproof_run twinproof_timing tomlplusplus::tomlplusplus)
twinproof_add_component(kit/dvc USES twinproof_base pugixml::pugixml PRIVATELY PkgConfig::crypto ${TWINPROOF_YAML_LIBRARY})
target_include_directories(twinproof_dvc SYSTEM PRIVATE ${yaml_INCLUDE_DIRS})
twinproof_add_component(kit/bundle USES twinproof_run twinproof_timing twinproof_dvc twinproof_graph tomlplusplus::tomlplusplus)

twinproof_add_component(kernels/gpu EXCEPT ".*/" USES twinproof_devices twinproof_passes)  # Its subfolders go into the modules.
twinproof_add_component(kernels/video EXCEPT metrics/ USES twinproof_gpu twinproof_numeric hwy::hwy TBB::tbb)
twinproof_add_component(kernels/video/metrics USES twinproof_video)
twinproof_add_component(kernels/dnn USES twinproof_gpu twinproof_graph hwy::hwy TBB::tbb)
twinproof_add_component(kernels/parity USES twinproof_dnn twinproof_metrics twinproof_run)

twinproof_add_component(cli EXCEPT main.cpp USES twinproof_ledger twinproof_bundle twinproof_tasks twinproof_parity CLI11::CLI11)

function(twinproof_add_flags flags)
  foreach(component IN LISTS ARGN)
    target_compile_options(twinproof_${component} PRIVATE ${flags})
  endforeach()
endfunction()

# These do little arithmetic, and take longer to optimise than to compile.
if(TWINPROOF_DEV)
  foreach(component base bundle cli compare devices graph isolate parity prove tasks timing report ledger run dvc video)
    twinproof_compile_quickly(twinproof_${component})
  endforeach()
  set_property(SOURCE kit/compare/core/block.cpp kernels/video/io/synthetic.cpp APPEND PROPERTY COMPILE_OPTIONS -O1)
  set_property(SOURCE kit/compare/core/block.cpp kernels/video/io/synthetic.cpp PROPERTY SKIP_PRECOMPILE_HEADERS ON)
elseif(TWINPROOF_SANITIZE)
  twinproof_add_flags(-O0 bundle cli devices graph base isolate parity prove tasks timing report ledger run dvc video)
  if(TWINPROOF_SANITIZE STREQUAL "thread")
    twinproof_add_flags(-O0 compare dnn)
  endif()
else()
  twinproof_add_flags($<$<CONFIG:Release>:-O1> cli devices isolate parity prove tasks timing report ledger run dvc)
  twinproof_add_flags($<$<CONFIG:Release>:-O2> bundle graph base passes)
endif()
if(TWINPROOF_FUZZER_COVERAGE)
  twinproof_add_flags("${TWINPROOF_FUZZER_COVERAGE}" bundle compare graph base ledger dvc video)
  set(hot kit/compare/core/block.cpp kernels/video/io/synthetic.cpp)  # and they parse nothing
  set_property(SOURCE ${hot} APPEND PROPERTY COMPILE_OPTIONS -O1 -fno-sanitize=fuzzer-no-link -Qunused-arguments)
  set_property(SOURCE ${hot} PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
endif()

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS kit/ledger/parse/builtin.toml)
file(READ kit/ledger/parse/builtin.toml builtin_ledger)
configure_file(kit/ledger/parse/builtin_ledger.h.in generated/kit/ledger/parse/builtin_ledger.h @ONLY)
target_include_directories(twinproof_ledger PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

# The tree of `bundle verify --builtin`, as a table of paths and texts.
set(tree ${PROJECT_SOURCE_DIR}/examples/bundles)
file(GLOB_RECURSE tree_files CONFIGURE_DEPENDS RELATIVE ${tree} ${tree}/quick/*.json)
foreach(file IN LISTS tree_files)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${tree}/${file})
  file(READ ${tree}/${file} text)
  string(APPEND builtin_tree "    {\"${file}\", R\"json(${text})json\"},\n")
endforeach()
configure_file(kit/bundle/tree/builtin_tree.h.in generated/kit/bundle/tree/builtin_tree.h @ONLY)
target_include_directories(twinproof_bundle PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

# The twins need vectors of several lanes and of a fixed size. So the fallback is Highway's emulated 128 bits
# (which it distrusts under GCC 12.2; the tests run it), and scalable targets are off, as are those before SSE4.
set(targets "HWY_EMU128|HWY_SSE4|HWY_AVX2|HWY_AVX3|HWY_NEON")
twinproof_add_flags("-DHWY_BROKEN_EMU128=0;-DHWY_DISABLED_TARGETS=(~(${targets}))" compare dnn metrics video)
if(TWINPROOF_SANITIZE)  # only this machine's widest vectors, which reach furthest
  twinproof_add_flags("-march=native;-DHWY_COMPILE_ONLY_STATIC" compare dnn metrics video)
elseif(TWINPROOF_DEV)
  target_compile_options(twinproof_options INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:-march=native;-DHWY_COMPILE_ONLY_STATIC>")
endif()

# The public library, twinproof::twinproof. It exports only include/twinproof/, and its users need none of our
# dependencies' headers.
file(GLOB api_sources CONFIGURE_DEPENDS api/*.cpp)
add_library(twinproof_api SHARED ${api_sources})
add_library(twinproof::twinproof ALIAS twinproof_api)
target_link_libraries(twinproof_api PRIVATE twinproof_ledger twinproof_bundle twinproof_isolate twinproof_dnn twinproof_metrics)
target_link_options(twinproof_api PRIVATE LINKER:--exclude-libs,ALL)
target_compile_features(twinproof_api INTERFACE cxx_std_20)
target_include_directories(twinproof_api INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
set_target_properties(twinproof_api PROPERTIES OUTPUT_NAME twinproof EXPORT_NAME twinproof VERSION ${PROJECT_VERSION}
                      SOVERSION 0 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
if(TWINPROOF_DEV OR TWINPROOF_SANITIZE)
  target_compile_options(twinproof_api PRIVATE -O0)
else()
  target_compile_options(twinproof_api PRIVATE $<$<CONFIG:Release>:-O1>)
endif()

add_executable(twinproof cli/main.cpp)
target_link_libraries(twinproof PRIVATE twinproof_cli)
add_dependencies(twinproof twinproof_api)
if(NOT TWINPROOF_INSTALL)  # inside another project, which builds it if it names it
  set_target_properties(twinproof PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
set_target_properties(twinproof PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

if(TWINPROOF_HAS_CUDA)
  set(kernels ${TWINPROOF_KERNEL_SOURCES})
  if(CMAKE_UNITY_BUILD)
    twinproof_join(kernels cuda 3 ${kernels})
  endif()
  set_source_files_properties(${kernels} PROPERTIES LANGUAGE CUDA)
  twinproof_add_module(cuda ${TWINPROOF_MODULE_FOLDER} kernels/gpu/cuda_hip/device.cpp kernels/gpu/cuda/graph.cpp ${kernels})
  target_link_libraries(twinproof-cuda PRIVATE CUDA::cudart_static)
  twinproof_ship_module(twinproof-cuda)
endif()

# One library for each room. tools/check_includes.py holds the arrows between them.
function(twinproof_add_room name)
  cmake_parse_arguments(room "" "" "SOURCES;USES" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/(cli/main|gpu/arithmetic_check|gpu/copy_rows|dnn/kernel)\\.cpp$")
  add_library(twinproof_${name} STATIC EXCLUDE_FROM_ALL ${sources} ${room_SOURCES})
  target_link_libraries(twinproof_${name} PUBLIC twinproof_options ${room_USES})
  # Highway makes these include themselves, so they cannot share a unit with others.
  list(APPEND sources ${room_SOURCES})
  list(FILTER sources INCLUDE REGEX "/(simd[^/]*|compare/block)\\.cpp$")
  set_source_files_properties(${sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS "${TWINPROOF_KERNEL_FLAGS}")
endfunction()

twinproof_add_room(numeric)
twinproof_add_room(host USES PkgConfig::xxhash fmt::fmt nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS})
target_link_libraries(twinproof_host PRIVATE PkgConfig::crypto PkgConfig::pcre)
target_include_directories(twinproof_host SYSTEM PRIVATE ${curl_INCLUDE_DIRS})
twinproof_add_room(graph USES twinproof_host twinproof_numeric)
twinproof_add_room(gpu USES twinproof_host)
twinproof_add_room(video SOURCES video/simd/tiles.cpp USES twinproof_gpu twinproof_numeric hwy::hwy TBB::tbb)
twinproof_add_room(metrics SOURCES ${TWINPROOF_METRIC_SOURCES} USES twinproof_video)  # part of video, with other flags
target_link_libraries(twinproof_video INTERFACE twinproof_metrics)
set_target_properties(twinproof_video PROPERTIES LINK_INTERFACE_MULTIPLICITY 3)
file(GLOB operation_sources CONFIGURE_DEPENDS dnn/ops/*/*.cpp)
twinproof_add_room(dnn SOURCES ${operation_sources} USES twinproof_gpu twinproof_graph hwy::hwy TBB::tbb)
twinproof_add_room(compare USES twinproof_host twinproof_numeric hwy::hwy TBB::tbb pugixml::pugixml PkgConfig::zip)
twinproof_add_room(report USES twinproof_compare)
twinproof_add_room(retest USES twinproof_report tomlplusplus::tomlplusplus)
twinproof_add_room(cluster USES twinproof_report)
twinproof_add_room(store USES twinproof_host pugixml::pugixml)
target_link_libraries(twinproof_store PRIVATE PkgConfig::crypto ${TWINPROOF_YAML_LIBRARY})
target_include_directories(twinproof_store SYSTEM PRIVATE ${yaml_INCLUDE_DIRS})
twinproof_add_room(bundle USES twinproof_report twinproof_store twinproof_graph tomlplusplus::tomlplusplus)
twinproof_add_room(parity USES twinproof_dnn twinproof_report twinproof_video)
twinproof_add_room(cli USES twinproof_cluster twinproof_retest twinproof_bundle twinproof_store twinproof_parity CLI11::CLI11)

function(twinproof_add_flags flags)
  foreach(room IN LISTS ARGN)
    target_compile_options(twinproof_${room} PRIVATE ${flags})
  endforeach()
endfunction()

# These do little arithmetic, and take longer to optimise than to compile.
if(TWINPROOF_SANITIZE)
  twinproof_add_flags(-O0 bundle cli cluster graph host parity report retest store video)
  if(TWINPROOF_SANITIZE STREQUAL "thread")
    twinproof_add_flags(-O0 compare dnn)
  endif()
else()
  twinproof_add_flags($<$<CONFIG:Release>:-O1> cli cluster parity report retest store)
  twinproof_add_flags($<$<CONFIG:Release>:-O2> bundle graph host)
endif()
if(TWINPROOF_FUZZER_COVERAGE)
  twinproof_add_flags("${TWINPROOF_FUZZER_COVERAGE}" bundle compare graph host retest store video)
  set(hot compare/block.cpp video/synthetic.cpp)  # and they parse nothing
  set_property(SOURCE ${hot} APPEND PROPERTY COMPILE_OPTIONS -O1 -fno-sanitize=fuzzer-no-link -Qunused-arguments)
  set_property(SOURCE ${hot} PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
endif()

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS retest/builtin.toml)
file(READ retest/builtin.toml builtin_ledger)
configure_file(retest/builtin_ledger.h.in generated/retest/builtin_ledger.h @ONLY)
target_include_directories(twinproof_retest PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

# The tree of `bundle verify --builtin`, as a table of paths and texts.
set(tree ${PROJECT_SOURCE_DIR}/examples/bundles)
file(GLOB_RECURSE tree_files CONFIGURE_DEPENDS RELATIVE ${tree} ${tree}/quick/*.json)
foreach(file IN LISTS tree_files)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${tree}/${file})
  file(READ ${tree}/${file} text)
  string(APPEND builtin_tree "    {\"${file}\", R\"json(${text})json\"},\n")
endforeach()
configure_file(bundle/builtin_tree.h.in generated/bundle/builtin_tree.h @ONLY)
target_include_directories(twinproof_bundle PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

# The twins need vectors of several lanes and of a fixed size. So the fallback is Highway's emulated 128 bits
# (which it distrusts under GCC 12.2; the tests run it), and scalable targets are off, as are those before SSE4.
set(targets "HWY_EMU128|HWY_SSE4|HWY_AVX2|HWY_AVX3|HWY_NEON")
twinproof_add_flags("-DHWY_BROKEN_EMU128=0;-DHWY_DISABLED_TARGETS=(~(${targets}))" compare dnn metrics video)
if(TWINPROOF_SANITIZE)  # only this machine's widest vectors, which reach furthest
  twinproof_add_flags("-march=native;-DHWY_COMPILE_ONLY_STATIC" compare dnn metrics video)
endif()

# The public library, twinproof::twinproof. It exports only include/twinproof/, and its users need none of our
# dependencies' headers.
file(GLOB api_sources CONFIGURE_DEPENDS api/*.cpp)
add_library(twinproof_api SHARED ${api_sources})
add_library(twinproof::twinproof ALIAS twinproof_api)
target_link_libraries(twinproof_api PRIVATE twinproof_report twinproof_video)
target_link_options(twinproof_api PRIVATE LINKER:--exclude-libs,ALL)
target_compile_features(twinproof_api INTERFACE cxx_std_20)
target_include_directories(twinproof_api INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
set_target_properties(twinproof_api PROPERTIES OUTPUT_NAME twinproof EXPORT_NAME twinproof VERSION ${PROJECT_VERSION}
                      SOVERSION 0 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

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
  twinproof_add_module(cuda ${TWINPROOF_MODULE_FOLDER} gpu/cuda_hip/device.cpp ${kernels})
  target_link_libraries(twinproof-cuda PRIVATE CUDA::cudart_static)
  twinproof_ship_module(twinproof-cuda)
endif()

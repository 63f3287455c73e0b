# Reads the table of metrics. Every .cpp file in a metric's folder is host code, except kernel.cpp.

set(table ${PROJECT_SOURCE_DIR}/src/video/metrics/table.inc)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${table})
file(STRINGS ${table} metrics REGEX "^TWINPROOF_METRIC")
set(folders ${metrics})
list(TRANSFORM metrics REPLACE "TWINPROOF_METRIC\\((.*), .*\\)" "\\1")
list(TRANSFORM folders REPLACE "TWINPROOF_METRIC\\(.*, (.*)\\)" "\\1")
list(REMOVE_DUPLICATES folders)
set(TWINPROOF_METRICS ${metrics})

set(TWINPROOF_METRIC_SOURCES "")
set(TWINPROOF_KERNEL_SOURCES ${PROJECT_SOURCE_DIR}/src/gpu/arithmetic_check.cpp ${PROJECT_SOURCE_DIR}/src/gpu/copy_rows.cpp
    ${PROJECT_SOURCE_DIR}/src/dnn/kernel.cpp)
foreach(name IN LISTS folders)
  set(folder ${PROJECT_SOURCE_DIR}/src/video/metrics/${name})
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(REMOVE_ITEM sources ${folder}/kernel.cpp)
  list(APPEND TWINPROOF_METRIC_SOURCES ${sources})
  list(APPEND TWINPROOF_KERNEL_SOURCES ${folder}/kernel.cpp)
endforeach()

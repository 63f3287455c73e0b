# What the optional modules share: finding their compilers, compiling their kernels, and shipping them.

set(TWINPROOF_MODULE_FOLDER ${PROJECT_BINARY_DIR}/lib/twinproof)

# Leaves the calling file if something stands in the way of a module, and is an error unless its option is AUTO.
macro(twinproof_stop_at obstacle name)
  if(NOT "${obstacle}" STREQUAL "" AND TWINPROOF_${name} STREQUAL "AUTO")
    message(STATUS "No ${name} module: ${obstacle}")
    return()
  elseif(NOT "${obstacle}" STREQUAL "")
    message(FATAL_ERROR "TWINPROOF_${name} is ON, but ${obstacle}")
  endif()
endmacro()

# Sets `obstacle` unless `compiler` was found, and the number after `word` in its banner is at least `least`.
function(twinproof_check_compiler obstacle compiler name word least)
  set(${obstacle} "${name} was not found" PARENT_SCOPE)
  if(compiler)
    execute_process(COMMAND ${compiler} --version OUTPUT_VARIABLE banner)
    string(REGEX MATCH "${word} ([0-9.]+)" release "${banner}")
    if(CMAKE_MATCH_1 VERSION_GREATER_EQUAL least)
      set(${obstacle} "" PARENT_SCOPE)
    else()
      set(${obstacle} "${compiler} is not ${name} ${least} or later" PARENT_SCOPE)
    endif()
  endif()
endfunction()

# Sets `result` to `count` files that include the remaining arguments between them. The vendors' headers take longer to
# read than a kernel takes to compile.
function(twinproof_join result name count)
  set(files "")
  set(unit -1)
  foreach(source IN LISTS ARGN)
    math(EXPR unit "(${unit} + 1) % ${count}")
    string(APPEND text_of_${unit} "#include \"${source}\"\n")
  endforeach()
  foreach(unit RANGE ${count})
    if(DEFINED text_of_${unit})
      file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/${name}/${unit}.cpp CONTENT "${text_of_${unit}}" @ONLY)
      list(APPEND files ${PROJECT_BINARY_DIR}/${name}/${unit}.cpp)
    endif()
  endforeach()
  set(${result} ${files} PARENT_SCOPE)
endfunction()

# Sets `result` to the UNITS objects that COMMAND makes of SOURCES, for a compiler that CMake 3.25 cannot drive as a
# language beside the host's C++.
function(twinproof_compile result name)
  cmake_parse_arguments(arg "" UNITS "COMMAND;SOURCES" ${ARGN})
  twinproof_join(units ${name} ${arg_UNITS} ${arg_SOURCES})
  foreach(unit IN LISTS units)
    add_custom_command(OUTPUT ${unit}.o DEPENDS ${unit} DEPFILE ${unit}.d VERBATIM
                       COMMAND ${arg_COMMAND} -std=c++20 -DNDEBUG -I${PROJECT_SOURCE_DIR}/src -I${PROJECT_SOURCE_DIR}/include
                               -MD -MF ${unit}.d -c ${unit} -o ${unit}.o)
  endforeach()
  list(TRANSFORM units APPEND .o)
  set(${result} ${units} PARENT_SCOPE)
endfunction()

# A GPU module: one backend, every kernel and the entry points, as `folder`/twinproof-`backend`.so.
function(twinproof_add_module backend folder)
  add_library(twinproof-${backend} MODULE ${PROJECT_SOURCE_DIR}/src/kernels/modules/entry.cpp ${ARGN})
  set_target_properties(twinproof-${backend} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${folder})
  target_link_libraries(twinproof-${backend} PRIVATE twinproof_options)
endfunction()

# Builds a module with the library, and so with the program, and installs it.
function(twinproof_ship_module target)
  add_dependencies(twinproof_api ${target})
  get_target_property(type ${target} TYPE)
  if(TWINPROOF_INSTALL AND type STREQUAL "MODULE_LIBRARY")
    install(TARGETS ${target} DESTINATION lib/twinproof)
  elseif(TWINPROOF_INSTALL)
    install(PROGRAMS ${TWINPROOF_MODULE_FOLDER}/${target}.so DESTINATION lib/twinproof)
  endif()
endfunction()

set(TWINPROOF_CLANG_FLAGS -fPIC -fvisibility=hidden -ffp-contract=off -Wall -Wextra -Wno-missing-field-initializers
    -Wno-pass-failed)  # TP_UNROLL is a hint
if(TWINPROOF_WERROR)
  list(APPEND TWINPROOF_CLANG_FLAGS -Werror)
endif()

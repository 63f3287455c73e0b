# For the modules whose compiler CMake 3.25 cannot drive as a language beside the host's C++.

# Leaves the calling file if something stands in the way of a module, and is an error unless its option is AUTO.
macro(twinproof_stop_at obstacle name)
  if(NOT "${obstacle}" STREQUAL "" AND TWINPROOF_${name} STREQUAL "AUTO")
    message(STATUS "No ${name} module: ${obstacle}")
    return()
  elseif(NOT "${obstacle}" STREQUAL "")
    message(FATAL_ERROR "TWINPROOF_${name} is ON, but ${obstacle}")
  endif()
endmacro()

# Sets `result` to the objects that COMMAND makes of SOURCES. They are compiled together, as UNITS units, since the
# vendors' headers take longer to read than a kernel takes to compile.
function(twinproof_compile result name)
  cmake_parse_arguments(arg "" UNITS "COMMAND;SOURCES" ${ARGN})
  set(units "")
  set(unit -1)
  foreach(source IN LISTS arg_SOURCES)
    math(EXPR unit "(${unit} + 1) % ${arg_UNITS}")
    list(APPEND units ${unit})
    string(APPEND text_of_${unit} "#include \"${source}\"\n")
  endforeach()
  list(REMOVE_DUPLICATES units)

  set(objects "")
  foreach(unit IN LISTS units)
    set(stem ${PROJECT_BINARY_DIR}/${name}/${unit})
    file(CONFIGURE OUTPUT ${stem}.cpp CONTENT "${text_of_${unit}}" @ONLY)
    add_custom_command(OUTPUT ${stem}.o DEPENDS ${stem}.cpp DEPFILE ${stem}.d COMMENT "Building ${name}/${unit}.o" VERBATIM
                       COMMAND ${arg_COMMAND} -std=c++20 -DNDEBUG -I${PROJECT_SOURCE_DIR}/src -I${PROJECT_SOURCE_DIR}/include
                               -MD -MF ${stem}.d -c ${stem}.cpp -o ${stem}.o)
    list(APPEND objects ${stem}.o)
  endforeach()
  set(${result} ${objects} PARENT_SCOPE)
endfunction()

set(TWINPROOF_CLANG_FLAGS -fPIC -fvisibility=hidden -ffp-contract=off -Wall -Wextra -Wno-missing-field-initializers
    -Wno-pass-failed)  # TP_UNROLL is a hint
if(TWINPROOF_WERROR)
  list(APPEND TWINPROOF_CLANG_FLAGS -Werror)
endif()

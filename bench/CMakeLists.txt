# The part of bench/speed that has to run inside the library.
add_executable(twinproof-stages stages.cpp)
target_link_libraries(twinproof-stages PRIVATE twinproof_metrics twinproof_api)
set_target_properties(twinproof-stages PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_dependencies(twinproof-stages twinproof)
if(NOT TWINPROOF_TESTS OR TWINPROOF_SANITIZE)
  set_target_properties(twinproof-stages PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

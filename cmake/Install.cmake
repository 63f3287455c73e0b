# `cmake --install`: the program, its modules, the library with its headers, and the package for find_package. The
# program finds its modules at ../lib/twinproof, so these folders are fixed.

include(CMakePackageConfigHelpers)

install(TARGETS twinproof DESTINATION bin)
if(TWINPROOF_HAS_CUDA)
  install(TARGETS twinproof-cuda DESTINATION lib/twinproof)
endif()
install(TARGETS twinproof_api EXPORT twinproof DESTINATION lib)
install(DIRECTORY include/twinproof DESTINATION include)

# A later release serves every program that was written against an earlier one.
write_basic_package_version_file(twinproof-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT twinproof NAMESPACE twinproof:: FILE twinproof-targets.cmake DESTINATION lib/cmake/twinproof)
file(CONFIGURE OUTPUT twinproof-config.cmake CONTENT "include(\${CMAKE_CURRENT_LIST_DIR}/twinproof-targets.cmake)\n" @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/twinproof-config.cmake ${PROJECT_BINARY_DIR}/twinproof-config-version.cmake
        DESTINATION lib/cmake/twinproof)

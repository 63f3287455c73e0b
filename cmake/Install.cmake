# `cmake --install`: a tree that works wherever it is moved. The program finds its modules at ../lib/twinproof, so
# these folders are fixed. Each module installs itself.

include(CMakePackageConfigHelpers)

install(TARGETS twinproof DESTINATION bin)
install(TARGETS twinproof_api EXPORT twinproof DESTINATION lib)

# Where the tarball keeps other people's libraries. As an RPATH, and not a RUNPATH, it also serves the modules and those
# libraries themselves, and comes before a box's LD_LIBRARY_PATH.
set_target_properties(twinproof PROPERTIES INSTALL_RPATH $ORIGIN/../lib/twinproof/runtime)
set_target_properties(twinproof_api PROPERTIES INSTALL_RPATH $ORIGIN/twinproof/runtime)
set_property(TARGET twinproof twinproof_api APPEND PROPERTY LINK_OPTIONS LINKER:--disable-new-dtags)

if(SKBUILD)  # A wheel has only what runs, and takes along what the tarball does.
  install(SCRIPT packaging/runtime.cmake)
  find_program(TWINPROOF_PATCHELF patchelf REQUIRED)
  install(CODE [[twinproof_take_libraries_along(${CMAKE_INSTALL_PREFIX})]])
  install(CODE "twinproof_rename_libraries(\${CMAKE_INSTALL_PREFIX} [[${TWINPROOF_PATCHELF}]])")
  return()
endif()

install(DIRECTORY include/twinproof DESTINATION include)

# A later release serves every program that was written against an earlier one.
write_basic_package_version_file(twinproof-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT twinproof NAMESPACE twinproof:: FILE twinproof-targets.cmake DESTINATION lib/cmake/twinproof)
file(CONFIGURE OUTPUT twinproof-config.cmake CONTENT "include(\${CMAKE_CURRENT_LIST_DIR}/twinproof-targets.cmake)\n" @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/twinproof-config.cmake ${PROJECT_BINARY_DIR}/twinproof-config-version.cmake
        DESTINATION lib/cmake/twinproof)

install(FILES packaging/twinproof.bash DESTINATION share/bash-completion/completions RENAME twinproof)
install(FILES packaging/twinproof.zsh DESTINATION share/zsh/site-functions RENAME _twinproof)
install(FILES packaging/twinproof.fish DESTINATION share/fish/vendor_completions.d)
# The manual may link only to these files. They are a component, so that a test can install them alone.
install(FILES README.md CHANGELOG.md LICENSE DESTINATION share/doc/twinproof COMPONENT manual)
install(DIRECTORY docs examples DESTINATION share/doc/twinproof COMPONENT manual USE_SOURCE_PERMISSIONS
        PATTERN build EXCLUDE PATTERN __pycache__ EXCLUDE)

# The page comes from the program's help, so only where the program runs.
if(NOT CMAKE_CROSSCOMPILING)
  set(page ${PROJECT_BINARY_DIR}/twinproof.1)
  install(CODE "execute_process(COMMAND sh [[${PROJECT_SOURCE_DIR}/packaging/man_page.sh]] [[$<TARGET_FILE:twinproof>]]
                                [[${page}]] COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${page} DESTINATION share/man/man1)
endif()

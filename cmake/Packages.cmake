# `cpack`: a .deb and a tarball of the installed tree. packaging/dependencies.cmake gives each what it needs to run.

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Prove that a GPU kernel gives the numbers of its reference, and time it")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "Runs a ledger of comparisons and timings under per-device locks, and keeps golden
tensors. It comes with video-quality metrics and DNN reference operations that
give the same bits on every backend.")
if(NOT CPACK_PACKAGE_CONTACT)
  set(CPACK_PACKAGE_CONTACT twinproof)
endif()
set(CPACK_PACKAGE_FILE_NAME twinproof-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_CHECKSUM SHA256)
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/packaging/dependencies.cmake)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)

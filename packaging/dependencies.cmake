# CPack runs this on the staged tree. The .deb names the packages that it needs; the tarball takes their libraries
# along. Neither takes a GPU vendor's runtime or FFmpeg: a module whose libraries are missing is only absent.
cmake_minimum_required(VERSION 3.25)

set(tree ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX})
set(program ${tree}/bin/twinproof)

# As a Depends field lists them.
function(packages_for result)
  set(scratch ${CPACK_TOPLEVEL_DIRECTORY}/shlibdeps)
  file(WRITE ${scratch}/debian/control "")
  file(MAKE_DIRECTORY ${CPACK_TEMPORARY_DIRECTORY}/DEBIAN)  # marks the package's root
  execute_process(COMMAND dpkg-shlibdeps --warnings=0 --ignore-missing-info -O ${ARGN} WORKING_DIRECTORY ${scratch}
                  OUTPUT_VARIABLE line OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  file(REMOVE_RECURSE ${CPACK_TEMPORARY_DIRECTORY}/DEBIAN)
  string(REPLACE "shlibs:Depends=" "" line "${line}")
  set(${result} "${line}" PARENT_SCOPE)
endfunction()

function(prepare_deb)
  packages_for(needed ${program} ${tree}/lib/libtwinproof.so)
  set(wanted libcurl4)
  if(EXISTS ${tree}/lib/twinproof/twinproof-ffmpeg.so)
    packages_for(ffmpeg ${tree}/lib/twinproof/twinproof-ffmpeg.so)
    string(REGEX MATCHALL "lib(av|sw)[^,]*" ffmpeg "${ffmpeg}")
    list(APPEND wanted ${ffmpeg})
  endif()
  list(JOIN wanted ", " wanted)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "${needed}" PARENT_SCOPE)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "${wanted}" PARENT_SCOPE)
  # Debian's own names for these.
  file(RENAME ${tree}/share/zsh/site-functions ${tree}/share/zsh/vendor-completions)
  file(RENAME ${tree}/share/doc/twinproof/LICENSE ${tree}/share/doc/twinproof/copyright)
  execute_process(COMMAND gzip -9n ${tree}/share/man/man1/twinproof.1 COMMAND_ERROR_IS_FATAL ANY)
endfunction()

if(CPACK_GENERATOR STREQUAL "DEB")
  prepare_deb()
else()
  include(${CMAKE_CURRENT_LIST_DIR}/runtime.cmake)
  twinproof_take_libraries_along(${tree})
endif()

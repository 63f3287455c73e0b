# libvmaf.so.3, its headers, libvmaf.pc and a `vmaf` link. They have a folder of their own among the modules, both in
# the build and where they are installed, so that they shadow nothing unless a user names that folder.

set(api_version 3.2.0)
set(folder ${TWINPROOF_MODULE_FOLDER}/vmaf)
set(headers ${PROJECT_SOURCE_DIR}/include/vmaf)

file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/libvmaf/*.cpp)
add_library(twinproof-vmaf SHARED ${sources})
target_include_directories(twinproof-vmaf SYSTEM PUBLIC ${headers})
target_link_libraries(twinproof-vmaf PRIVATE twinproof_metrics)
# A client may unload the library, and oneTBB's threads outlive that.
target_link_options(twinproof-vmaf PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/src/libvmaf/exports.map
                    LINKER:-z,nodelete LINKER:--disable-new-dtags)
set_target_properties(twinproof-vmaf PROPERTIES OUTPUT_NAME vmaf SOVERSION 3 LIBRARY_OUTPUT_DIRECTORY ${folder}
                      INSTALL_RPATH $ORIGIN/../runtime)
if(TWINPROOF_DEV OR TWINPROOF_SANITIZE)
  target_compile_options(twinproof-vmaf PRIVATE -O0)
endif()

configure_file(src/libvmaf/libvmaf.pc.in ${folder}/pkgconfig/libvmaf.pc @ONLY)
file(CREATE_LINK ${headers} ${folder}/include SYMBOLIC)
file(CREATE_LINK ../../../bin/twinproof ${folder}/vmaf SYMBOLIC)

if(NOT TWINPROOF_INSTALL OR SKBUILD)  # A wheel cannot hold links.
  set_target_properties(twinproof-vmaf PROPERTIES EXCLUDE_FROM_ALL ON)
  return()
endif()
add_dependencies(twinproof twinproof-vmaf)
install(TARGETS twinproof-vmaf DESTINATION lib/twinproof/vmaf)
install(DIRECTORY ${headers}/libvmaf DESTINATION lib/twinproof/vmaf/include)
install(FILES ${folder}/pkgconfig/libvmaf.pc DESTINATION lib/twinproof/vmaf/pkgconfig)
install(FILES ${folder}/vmaf DESTINATION lib/twinproof/vmaf)

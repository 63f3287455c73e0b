# The Python package's native module. In a wheel, the package's folder is an installed tree with the module at its top.
# In a build, python/twinproof is the package, with links to its sources.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_DIR
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS src/python/*.cpp)
nanobind_add_module(twinproof-python STABLE_ABI NB_SUPPRESS_WARNINGS NB_DOMAIN twinproof ${sources})
target_link_libraries(twinproof-python PRIVATE twinproof_options twinproof_api)
# With a RUNPATH, the module would load the system's C++ library before a conda environment's, which PyTorch there needs.
target_link_options(twinproof-python PRIVATE LINKER:--disable-new-dtags)
add_dependencies(twinproof-python twinproof)
set(package ${PROJECT_BINARY_DIR}/python/twinproof)
set_target_properties(twinproof-python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package}
                      INSTALL_RPATH $ORIGIN/lib)

if(SKBUILD)
  # A wheel cannot hold links, and its library must not be taken for one that the system has.
  set_property(TARGET twinproof_api PROPERTY VERSION)
  set_property(TARGET twinproof_api PROPERTY SOVERSION)
  install(TARGETS twinproof-python DESTINATION .)
else()
  file(MAKE_DIRECTORY ${package})
  file(GLOB members CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/python/twinproof python/twinproof/[a-z_]*)
  list(REMOVE_ITEM members __pycache__)
  foreach(member IN LISTS members)
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python/twinproof/${member} ${package}/${member} SYMBOLIC)
  endforeach()
  file(CREATE_LINK ${PROJECT_BINARY_DIR}/bin ${package}/bin SYMBOLIC)
endif()

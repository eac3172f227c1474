# The extension module, and beside it links to the package's sources: so python/ of the build
# folder can be put on PYTHONPATH.

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

set(package ${CMAKE_CURRENT_BINARY_DIR}/ommat)
file(GLOB sources CONFIGURE_DEPENDS native/*.c)
add_library(ommat_python MODULE ${sources})
target_compile_definitions(ommat_python PRIVATE Py_LIMITED_API=0x030B0000)
target_link_libraries(ommat_python PRIVATE ommat_shared Python::Module Threads::Threads)
set_target_properties(ommat_python PROPERTIES PREFIX "" OUTPUT_NAME _core SUFFIX .abi3.so
                                              LIBRARY_OUTPUT_DIRECTORY ${package})

add_executable(ommat_launcher launcher.c)
target_compile_definitions(ommat_launcher PRIVATE OMMAT_VERSION="${PROJECT_VERSION}")

file(MAKE_DIRECTORY ${package}/bin)
file(CREATE_LINK ${PROJECT_BINARY_DIR}/ommat ${package}/bin/ommat SYMBOLIC)
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/ommat ommat/*)
list(REMOVE_ITEM entries __pycache__)
foreach(entry IN LISTS entries)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/ommat/${entry} ${package}/${entry} SYMBOLIC)
endforeach()

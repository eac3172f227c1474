# The compiled parts of a wheel. The prefix is site-packages.

get_property(opened GLOBAL PROPERTY OMMAT_OPENED)

# A wheel cannot hold links, so a versioned name would make three copies of the library.
set_property(TARGET ommat_shared PROPERTY VERSION)
set_property(TARGET ommat_shared PROPERTY SOVERSION)

# Unlike RUNPATH, RPATH goes before LD_LIBRARY_PATH, where another libommat.so may be.
foreach(target ommat_shared ommat_python ommat)
    target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
endforeach()
set_property(TARGET ommat_shared PROPERTY INSTALL_RPATH $ORIGIN)
set_property(TARGET ommat_python PROPERTY INSTALL_RPATH $ORIGIN/lib)
set_property(TARGET ommat PROPERTY INSTALL_RPATH $ORIGIN/../lib)
set_target_properties(ommat_launcher PROPERTIES OUTPUT_NAME ommat
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/launcher)

install(TARGETS ommat_python DESTINATION ommat)
install(TARGETS ommat_shared ${opened} DESTINATION ommat/lib)
if(TARGET ommat-mpi)
    set_property(TARGET ommat-mpi PROPERTY INSTALL_RPATH_USE_LINK_PATH OFF)
    install(TARGETS ommat-mpi DESTINATION ommat/lib)
endif()
install(TARGETS ommat DESTINATION ommat/bin)
install(TARGETS ommat_launcher DESTINATION ${SKBUILD_SCRIPTS_DIR})
install(DIRECTORY ${PROJECT_BINARY_DIR}/share DESTINATION ${SKBUILD_DATA_DIR} OPTIONAL)
